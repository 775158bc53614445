/* Serves a model that hedgerow's `export` wrote, with no Python.
 *
 * Any number of threads may use one model at once, until it is closed. No function aborts, throws
 * or starts a thread. All text is UTF-8, and lasts as long as its model.
 */
#ifndef HEDGEROW_H
#define HEDGEROW_H

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#include <stddef.h>

#if defined(_WIN32) && defined(HEDGEROW_BUILDING)
#define HEDGEROW_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define HEDGEROW_API __attribute__((visibility("default")))
#else
#define HEDGEROW_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hedgerow_model hedgerow_model;

typedef enum hedgerow_status {
  HEDGEROW_OK = 0,
  HEDGEROW_INVALID = 1,    /* an argument, a cell, or the file's contents */
  HEDGEROW_UNREADABLE = 2, /* The file could not be read. */
  HEDGEROW_FAILED = 3      /* for want of memory */
} hedgerow_status;

typedef enum hedgerow_task {
  HEDGEROW_CLASSES = 0, /* A row's answers are probabilities that sum to 1. */
  HEDGEROW_TAGS = 1,    /* They are the probabilities of each tag. */
  HEDGEROW_NUMBERS = 2
} hedgerow_task;

typedef enum hedgerow_kind {
  HEDGEROW_NUMBER = 0,   /* False is 0, and true is 1. */
  HEDGEROW_CATEGORY = 1, /* in `texts`, also if the categories are numbers */
  HEDGEROW_DATE = 2,     /* in seconds from the start of 1970 */
  HEDGEROW_DURATION = 3, /* in seconds */
  HEDGEROW_VECTOR = 4    /* `width` numbers for each row */
} hedgerow_kind;

typedef struct hedgerow_column {
  const char* name;
  hedgerow_kind kind;
  size_t width;
  /* For a date: the time zone whose `utc_offsets` it needs, or "". */
  const char* zone;
} hedgerow_column;

/* One column of a batch, row after row. Leave what its kind does not use as NULL. */
typedef struct hedgerow_cells {
  const double* numbers;     /* NaN is a missing one. */
  const char* const* texts;  /* NULL is a missing one. */
  const double* utc_offsets; /* the seconds by which local time is ahead of UTC */
} hedgerow_cells;

/* Why this thread's last failed call failed. It lasts until the thread's next failure. */
HEDGEROW_API const char* hedgerow_last_error(void);

/* Each sets `*model`, to NULL on failure. A model with free text or sparse rows is refused. */
HEDGEROW_API hedgerow_status hedgerow_open(const char* path, hedgerow_model** model);
HEDGEROW_API hedgerow_status hedgerow_open_bytes(const void* bytes, size_t size,
                                                 hedgerow_model** model);
/* It takes NULL too. */
HEDGEROW_API void hedgerow_close(hedgerow_model* model);

/* The columns that the model uses. An index out of range gives NULL. */
HEDGEROW_API size_t hedgerow_column_count(const hedgerow_model* model);
HEDGEROW_API const hedgerow_column* hedgerow_column_at(const hedgerow_model* model, size_t index);

/* The classes, tags or outputs. An index out of range gives NULL. */
HEDGEROW_API hedgerow_task hedgerow_task_of(const hedgerow_model* model);
HEDGEROW_API size_t hedgerow_answer_count(const hedgerow_model* model);
HEDGEROW_API const char* hedgerow_answer_name(const hedgerow_model* model, size_t index);

/* Takes the cells of each column, in order, and writes `hedgerow_answer_count` answers for each
 * row. A row's answers do not depend on the other rows. */
HEDGEROW_API hedgerow_status hedgerow_predict(const hedgerow_model* model,
                                              const hedgerow_cells* columns, size_t column_count,
                                              size_t rows, double* answers);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
