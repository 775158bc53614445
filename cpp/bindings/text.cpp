// A file's columns, written numbers and dates, and n-grams.
#include <pybind11/stl.h>

#include <algorithm>
#include <array>

#include "bindings/texts.hpp"
#include "text/columns.hpp"
#include "text/dates.hpp"
#include "text/digits.hpp"
#include "text/ngrams.hpp"

namespace hedgerow::bindings {
namespace {

using Rows = std::optional<Array<std::int64_t>>;

py::object owned(PyObject* made) {
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(made);
}

std::vector<std::string_view> cells_of(const py::bytes& column, const Rows& rows) {
  return text::unpack(column, rows ? std::optional(view(*rows)) : std::nullopt);
}

py::object split(const py::bytes& lines, char separator, std::size_t width) {
  auto columns = text::split(lines, separator, width);
  if (!columns) return py::none();
  py::list packed;
  for (std::string& column : *columns) packed.append(py::bytes(std::exchange(column, {})));
  return py::object(packed);
}

py::tuple factorize(const py::bytes& column, const Rows& rows) {
  std::vector<std::string_view> cells = cells_of(column, rows);
  const auto codes = to_array(text::factorize(cells));
  py::list values;
  for (const std::string_view cell : cells) {
    values.append(owned(PyUnicode_DecodeUTF8(std::data(cell), std::ssize(cell), "surrogatepass")));
  }
  return py::make_tuple(values, codes);
}

py::object plain_numbers(const py::bytes& column, const Rows& rows) {
  auto numbers = text::plain_numbers(cells_of(column, rows));
  return numbers ? py::object(to_array(std::move(*numbers))) : py::none();
}

// The distinct frames, which are the cells with a 0 for their digits; each cell's frame; and its
// digits' values under the two decimal marks.
py::tuple split_numbers(const py::bytes& column) {
  std::string frames;
  std::vector<double> values;
  for (const std::string_view cell : cells_of(column, std::nullopt)) {
    const text::Digits digits = text::find_digits(cell);
    frames.append(cell.substr(0, digits.start)).append(digits.end > 0 ? "0" : "");
    frames.append(cell.substr(digits.end)).append(1, '\0');
    values.insert(values.end(), {digits.with_point, digits.with_comma});
  }
  const py::tuple found = factorize(py::bytes(frames), std::nullopt);
  const std::size_t count = values.size() / 2;
  return py::make_tuple(found[0], found[1], to_array(std::move(values), {count, 2}));
}

// For each text, the fields that `read` gives. `tidy` gets the texts that may need it.
template <auto read>
py::array_t<std::int64_t> read_each(const py::list& texts, const py::function& tidy) {
  std::vector<std::int64_t> found;
  const std::size_t width = read({}).size();
  found.reserve(width * texts.size());
  for (const py::handle given : texts) {
    auto own = py::reinterpret_borrow<py::object>(given);
    Py_ssize_t size = 0;
    const char* bytes = PyUnicode_AsUTF8AndSize(own.ptr(), &size);
    const auto is_odd = [](char letter) { return letter < ' ' || letter > '~'; };
    const std::string_view plain(bytes, bytes == nullptr ? 0 : static_cast<std::size_t>(size));
    if (plain.starts_with(' ') || plain.ends_with(' ') || std::ranges::any_of(plain, is_odd)) {
      own = tidy(own);
      bytes = PyUnicode_AsUTF8AndSize(own.ptr(), &size);
    }
    if (bytes == nullptr) PyErr_Clear();  // No date has a lone surrogate.
    const auto fields = read({bytes, bytes == nullptr ? 0 : static_cast<std::size_t>(size)});
    found.insert(found.end(), fields.begin(), fields.end());
  }
  return to_array(std::move(found), {texts.size(), width});
}

std::array<std::int64_t, 3> date_fields(std::string_view cell) {
  const text::DateReadings date = text::read_date(cell);
  return {date.day_first, date.month_first, date.has_zone ? 1 : 0};
}

std::array<std::int64_t, 2> duration_fields(std::string_view cell) {
  const text::DurationReading duration = text::read_duration(cell);
  return {duration.microseconds, duration.fields};
}

// Python's own classes of characters. They need no GIL.
constexpr text::Alphabet kAlphabet{[](char32_t letter) { return Py_UNICODE_ISSPACE(letter) != 0; },
                                   [](char32_t letter) {
                                     if (letter >= 128) return Py_UNICODE_ISALNUM(letter) != 0;
                                     return ('0' <= letter && letter <= '9') ||
                                            ('a' <= (letter | 32U) && (letter | 32U) <= 'z');
                                   }};

py::object string_of(text::Text letters) {
  return owned(
      PyUnicode_FromKindAndData(4, letters.data(), static_cast<Py_ssize_t>(letters.size())));
}

// Other threads, and Ctrl-C, get their turns between batches.
template <class Visit>
void each_text(const py::iterable& texts, const Visit& visit) {
  constexpr std::size_t kBatch = 1U << 16U;
  std::vector<std::u32string> batch;
  std::size_t size = 0;
  for (const py::handle each : texts) {
    size += batch.emplace_back(letters_of(each)).size() + 1;
    if (size < kBatch) continue;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    const py::gil_scoped_release released;
    std::ranges::for_each(std::exchange(batch, {}), visit);
    size = 0;
  }
  std::ranges::for_each(batch, visit);
}

// For the words and for the letter n-grams: how many texts have each of the commonest.
py::list count_terms(const py::iterable& texts, std::int32_t least,
                     const std::vector<std::size_t>& most) {
  text::TermCounter counter(kAlphabet);
  each_text(texts, [&](text::Text each) { counter.add(each); });
  py::list found;
  for (std::size_t kind = 0; kind < 2; ++kind) {
    const auto terms =
        run_job(1, {}, [&](Job&) { return counter.commonest(kind, least, most.at(kind)); });
    py::dict counts;
    for (const auto& [term, count] : terms) counts[string_of(term)] = count;
    found.append(counts);
  }
  return found;
}

text::Ngrams make_ngrams(const py::list& words, const py::list& grams, const Array<float>& idf,
                         std::size_t spare) {
  const auto terms_of = [](const py::list& given) {
    text::Terms terms;
    for (const py::handle term : given) terms.add(letters_of(term));
    return terms;
  };
  return {kAlphabet, terms_of(words), terms_of(grams), {view(idf).begin(), view(idf).end()}, spare};
}

py::tuple rows_of(const text::Ngrams& ngrams, const py::iterable& texts) {
  text::SparseRows rows;
  each_text(texts, [&](text::Text each) { ngrams.append_row(each, rows); });
  return py::make_tuple(to_array(std::move(rows.values)), to_array(std::move(rows.columns)),
                        to_array(std::move(rows.ends)));
}

void bind(py::module_& module) {
  py::class_<text::Ngrams>(module, "Ngrams")
      .def(py::init(&make_ngrams))
      .def("rows", &rows_of)
      .def("unknown_share",
           [](const text::Ngrams& self, const py::str& given) {
             return self.unknown_share(letters_of(given));
           })
      .def("unknown_words", [](const text::Ngrams& self, const py::str& given) {
        const std::u32string letters = letters_of(given);
        py::set words;
        for (const text::Text word : self.unknown_words(letters)) words.add(string_of(word));
        return words;
      });
  module.def("count_terms", &count_terms);
  module.def("split_numbers", &split_numbers);
  module.def("read_dates", &read_each<date_fields>);
  module.def("read_durations", &read_each<duration_fields>);
  module.def("split", &split);
  module.def("factorize", &factorize);
  module.def("plain_numbers", &plain_numbers);
}

const Area area("text", &bind);

}  // namespace
}  // namespace hedgerow::bindings
