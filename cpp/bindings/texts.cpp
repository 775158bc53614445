#include "bindings/texts.hpp"

#include <algorithm>
#include <unordered_map>

#include "model/vocabulary.hpp"

namespace hedgerow::bindings {
namespace {

constexpr std::size_t kMostBlanks = 16;

bool is_gap(text::Text letters) {
  while (!letters.empty() && Py_UNICODE_ISSPACE(letters.front()) != 0) letters.remove_prefix(1);
  while (!letters.empty() && Py_UNICODE_ISSPACE(letters.back()) != 0) letters.remove_suffix(1);
  std::string lower;
  for (const char32_t letter : letters.substr(0, 9)) {
    const bool is_upper = letter >= 'A' && letter <= 'Z';
    lower += static_cast<char>(is_upper ? letter - 'A' + 'a' : std::min<char32_t>(letter, 127));
  }
  return std::ranges::count(model::kNoValue, lower) > 0;
}

// One block's distinct texts.
struct Distinct {
  text::SparseRows rows;
  std::vector<bool> gaps;
  std::unordered_map<std::string_view, std::size_t> places;
};

}  // namespace

std::u32string letters_of(const py::handle& text) {
  if (!py::isinstance<py::str>(text)) throw py::type_error("a text must be a string");
  const Py_ssize_t size = PyUnicode_GetLength(text.ptr());
  std::u32string letters(static_cast<std::size_t>(size), 0);
  if (PyUnicode_AsUCS4(text.ptr(), reinterpret_cast<Py_UCS4*>(letters.data()), size, 0) ==
      nullptr) {
    throw py::error_already_set();
  }
  return letters;
}

TextColumns::TextColumns(const py::list& blocks, py::function normal) : normal_(std::move(normal)) {
  for (const py::handle block : blocks) {
    const auto [column, owner, width] =
        block.cast<std::tuple<std::size_t, py::object, std::int32_t>>();
    blocks_.push_back({column, owner, &owner.cast<const text::Ngrams&>(), width_});
    width_ += width;
  }
}

TextRows TextColumns::rows(std::span<const std::string> cells, std::vector<bool>& gaps) const {
  std::vector<Distinct> distinct(blocks_.size());
  TextRows joined{{0}, {}, {}};
  auto& [starts, columns, values] = joined;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Block& block = blocks_[i % blocks_.size()];
    auto& [rows, own_gaps, places] = distinct[i % blocks_.size()];
    const auto [found, is_new] = places.try_emplace(cells[i], places.size());
    if (is_new) {
      const auto text = py::reinterpret_steal<py::object>(
          PyUnicode_DecodeUTF8(cells[i].data(), std::ssize(cells[i]), "surrogatepass"));
      if (!text) throw py::error_already_set();
      own_gaps.push_back(is_gap(letters_of(text)));
      block.ngrams->append_row(letters_of(normal_(text)), rows);
    }
    const std::int64_t begin = rows.ends[found->second], end = rows.ends[found->second + 1];
    gaps.push_back(own_gaps[found->second]);
    values.insert(values.end(), rows.values.begin() + begin, rows.values.begin() + end);
    std::transform(rows.columns.begin() + begin, rows.columns.begin() + end,
                   std::back_inserter(columns), [&](auto column) { return block.first + column; });
    if (&block == &blocks_.back()) starts.push_back(std::ssize(values));
  }
  return joined;
}

// SciPy's constructor takes longer than answering one row, so this fills a copy of an empty array.
py::object TextColumns::for_scipy(const TextRows& rows) const {
  const std::vector<std::int32_t> starts(rows.starts.begin(), rows.starts.end());
  const auto copied = []<class T>(const std::vector<T>& part) {
    return py::array_t<T>(std::ssize(part), part.data());
  };
  const py::int_ count(starts.size() - 1);
  py::object blank = blanks_.attr("get")(count);
  if (blank.is_none()) {
    const py::object make = py::module_::import("scipy.sparse").attr("csr_array");
    if (blanks_.size() == kMostBlanks) blanks_.attr("clear")();
    blanks_[count] = blank = make(py::make_tuple(count, width_), py::arg("dtype") = "f4");
  }
  const py::handle type = py::type::handle_of(blank);
  py::object made = type.attr("__new__")(type);
  made.attr("__dict__") = blank.attr("__dict__").attr("copy")();
  made.attr("data") = copied(rows.values);
  made.attr("indices") = copied(rows.columns);
  made.attr("indptr") = copied(starts);
  return made;
}

}  // namespace hedgerow::bindings
