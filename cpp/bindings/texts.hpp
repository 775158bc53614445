#pragma once

#include "bindings/common.hpp"
#include "text/ngrams.hpp"

namespace hedgerow::bindings {

std::u32string letters_of(const py::handle& text);

// Takes the cells of a model's columns of text to the sparse rows of `Inputs`. Calls need the GIL.
class TextColumns {
 public:
  // Each block is a column of the table, its `text.Ngrams`, and how many sparse columns that gives.
  // `normal` takes a text to its normal form, and `as_sparse` makes SciPy's rows.
  TextColumns(const py::list& blocks, py::function normal, py::function as_sparse);

  struct Block {
    std::size_t column;
    py::object owner;
    const text::Ngrams* ngrams;
    std::int32_t first;  // among the sparse columns
  };

  std::span<const Block> blocks() const { return blocks_; }
  // `cells` has each row's text of each block, as UTF-8. Sets `gaps` likewise: whether it stands
  // for no value.
  py::object rows(std::span<const std::string> cells, std::vector<bool>& gaps) const;

 private:
  std::vector<Block> blocks_;
  std::int32_t width_ = 0;
  py::function normal_, as_sparse_;
};

}  // namespace hedgerow::bindings
