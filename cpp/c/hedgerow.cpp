#define HEDGEROW_BUILDING
#include "c/hedgerow.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "model/exported.hpp"

namespace model = hedgerow::model;

struct hedgerow_model {  // NOLINT(readability-identifier-naming)
  explicit hedgerow_model(std::string_view bytes) : exported(model::Archive::read(bytes)) {
    exported.require_typed_columns();
    for (const model::Column& column : exported.columns()) {
      columns.push_back({column.name.c_str(), static_cast<hedgerow_kind>(column.kind), column.width,
                         column.zone.c_str()});
    }
  }

  model::Exported exported;
  std::vector<hedgerow_column> columns;
};

namespace {

// Of a fixed size, so that noting an error cannot fail.
thread_local std::array<char, 1024> last_error{};

hedgerow_status failed(hedgerow_status status, std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

template <class Action>
hedgerow_status guarded(const Action& action) noexcept {
  try {
    action();
    return HEDGEROW_OK;
  } catch (const std::invalid_argument& error) {
    return failed(HEDGEROW_INVALID, error.what());
  } catch (const std::system_error& error) {
    return failed(HEDGEROW_UNREADABLE, error.what());
  } catch (const std::exception& error) {
    return failed(HEDGEROW_FAILED, error.what());
  } catch (...) {
    return failed(HEDGEROW_FAILED, "unknown error");
  }
}

void need(const void* pointer, const char* name) {
  if (pointer == nullptr) throw std::invalid_argument(std::string(name) + " is NULL");
}

// All of an exported file, and only the start of any other.
std::string read_file(std::string_view name) {
  const std::filesystem::path path(std::u8string(name.begin(), name.end()));
  const std::uintmax_t size = std::filesystem::file_size(path);
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  const auto read_to = [&](std::uintmax_t end) {
    const std::size_t done = bytes.size();
    bytes.resize(std::min(end, size));
    if (!file.read(bytes.data() + done, static_cast<std::streamsize>(bytes.size() - done))) {
      throw std::filesystem::filesystem_error("cannot read", path,
                                              std::make_error_code(std::errc::io_error));
    }
  };
  read_to(model::Archive::kMagic.size());
  if (bytes == model::Archive::kMagic) read_to(size);
  return bytes;
}

}  // namespace

const char* hedgerow_last_error() { return last_error.data(); }

hedgerow_status hedgerow_open(const char* path, hedgerow_model** model) {
  return guarded([&] {
    need(static_cast<const void*>(model), "model");
    *model = nullptr;
    need(path, "path");
    *model = new hedgerow_model(read_file(path));
  });
}

hedgerow_status hedgerow_open_bytes(const void* bytes, size_t size, hedgerow_model** model) {
  return guarded([&] {
    need(static_cast<const void*>(model), "model");
    *model = nullptr;
    need(bytes, "bytes");
    *model = new hedgerow_model({static_cast<const char*>(bytes), size});
  });
}

void hedgerow_close(hedgerow_model* model) { delete model; }

size_t hedgerow_column_count(const hedgerow_model* model) {
  return model == nullptr ? 0 : model->columns.size();
}

const hedgerow_column* hedgerow_column_at(const hedgerow_model* model, size_t index) {
  return index < hedgerow_column_count(model) ? &model->columns[index] : nullptr;
}

hedgerow_task hedgerow_task_of(const hedgerow_model* model) {
  return model == nullptr ? HEDGEROW_CLASSES
                          : static_cast<hedgerow_task>(model->exported.predictor().task());
}

size_t hedgerow_answer_count(const hedgerow_model* model) {
  return model == nullptr ? 0 : model->exported.names().size();
}

const char* hedgerow_answer_name(const hedgerow_model* model, size_t index) {
  return index < hedgerow_answer_count(model) ? model->exported.names()[index].c_str() : nullptr;
}

hedgerow_status hedgerow_predict(const hedgerow_model* model, const hedgerow_cells* columns,
                                 size_t column_count, size_t rows, double* answers) {
  return guarded([&] {
    need(model, "model");
    if (column_count > 0) need(columns, "columns");
    if (rows > 0) need(answers, "answers");
    std::vector<model::Cells> cells;
    for (const hedgerow_cells& own : std::span(columns, column_count)) {
      cells.push_back({own.numbers, own.texts, own.utc_offsets});
    }
    model->exported.answer(cells, rows, {answers, rows * hedgerow_answer_count(model)});
  });
}
