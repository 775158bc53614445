/* Answers one row with an exported model, or lists the model's columns.
 *
 *   hedgerow export plants.model -o plants.served
 *   serve plants.served
 *   serve plants.served 5.1 shade ""
 *
 * An empty cell is a missing one. Dates are seconds from 1970. It takes no vectors or time zones.
 */
#include <hedgerow.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int fail(const char* message, const char* subject) {
  fprintf(stderr, "error: %s%s\n", message, subject);
  return 1;
}

static int list_columns(const hedgerow_model* model) {
  static const char* const kinds[] = {"number", "category", "date", "duration", "vector"};
  for (size_t j = 0; j < hedgerow_column_count(model); ++j) {
    const hedgerow_column* column = hedgerow_column_at(model, j);
    printf("%s: %s\n", column->name, kinds[column->kind]);
  }
  return 0;
}

/* `numbers` has room for a number of each column, and then for the answers. */
static int answer(const hedgerow_model* model, const char** texts, size_t count,
                  hedgerow_cells* cells, double* numbers) {
  if (count != hedgerow_column_count(model)) return fail("give one cell for each column", "");
  for (size_t j = 0; j < count; ++j) {
    const hedgerow_column* column = hedgerow_column_at(model, j);
    if (column->kind == HEDGEROW_CATEGORY) {
      cells[j].texts = &texts[j];
      continue;
    }
    char* end = NULL;
    numbers[j] = strtod(texts[j], &end);
    if (*end != '\0' || column->width != 1) return fail("cannot read the cell of ", column->name);
    if (*texts[j] == '\0') numbers[j] = NAN;
    cells[j].numbers = &numbers[j];
  }
  double* answers = numbers + count;
  if (hedgerow_predict(model, cells, count, 1, answers) != HEDGEROW_OK) {
    return fail(hedgerow_last_error(), "");
  }
  for (size_t k = 0; k < hedgerow_answer_count(model); ++k) {
    printf("%s: %.6g\n", hedgerow_answer_name(model, k), answers[k]);
  }
  return 0;
}

int main(int argc, const char** argv) {
  if (argc < 2) return fail("usage: serve FILE [CELL...]", "");
  hedgerow_model* model = NULL;
  if (hedgerow_open(argv[1], &model) != HEDGEROW_OK) return fail(hedgerow_last_error(), "");
  const size_t count = (size_t)argc - 2;
  hedgerow_cells* cells = calloc(count + 1, sizeof *cells);
  double* numbers = calloc(count + hedgerow_answer_count(model), sizeof *numbers);
  int status = 0;
  if (cells == NULL || numbers == NULL) {
    status = fail("not enough memory", "");
  } else {
    status = count == 0 ? list_columns(model) : answer(model, argv + 2, count, cells, numbers);
  }
  free(numbers);
  free(cells);
  hedgerow_close(model);
  return status;
}
