#pragma once

#include "bindings/common.hpp"
#include "text/ngrams.hpp"

namespace hedgerow::bindings {

std::u32string letters_of(const py::handle& text);

// Compressed sparse rows. They have no `starts` if there is no text.
struct TextRows {
  std::vector<std::int64_t> starts;
  std::vector<std::int32_t> columns;
  std::vector<float> values;
};

// Takes the cells of a model's columns of text to the sparse rows of `Inputs`. Calls need the GIL.
class TextColumns {
 public:
  // Each block is a column of the table, its `text.Ngrams`, and how many sparse columns that gives.
  // `normal` takes a text to its normal form.
  TextColumns(const py::list& blocks, py::function normal);

  struct Block {
    std::size_t column;
    py::object owner;
    const text::Ngrams* ngrams;
    std::int32_t first;  // among the sparse columns
  };

  std::span<const Block> blocks() const { return blocks_; }
  // `cells` has each row's text of each block, as UTF-8. Sets `gaps` likewise: whether it stands
  // for no value.
  TextRows rows(std::span<const std::string> cells, std::vector<bool>& gaps) const;
  py::object for_scipy(const TextRows& rows) const;

 private:
  std::vector<Block> blocks_;
  std::int32_t width_ = 0;
  py::function normal_;
  py::dict blanks_;  // By count of rows, an empty one of SciPy's arrays.
};

}  // namespace hedgerow::bindings
