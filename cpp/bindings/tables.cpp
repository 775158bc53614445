// Taking the cells of frames, dicts and lists straight to a model's inputs.
#include "bindings/tables.hpp"

#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <chrono>

#include "bindings/arrow.hpp"
#include "bindings/texts.hpp"
#include "model/encoder.hpp"
#include "text/dates.hpp"

namespace hedgerow::bindings {
namespace {

using model::Cell;
using model::Encoder;
using model::Vocabulary;

// A string as UTF-8, with any lone surrogates. `kept` holds the bytes if the string cannot.
std::string_view text_of(const py::handle& text, py::object& kept) {
  Py_ssize_t size = 0;
  if (const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) {
    return {bytes, static_cast<std::size_t>(size)};
  }
  PyErr_Clear();
  kept = py::reinterpret_steal<py::object>(
      PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogatepass"));
  if (!kept) throw py::error_already_set();
  return {PyBytes_AsString(kept.ptr()), static_cast<std::size_t>(PyBytes_Size(kept.ptr()))};
}

// Calls need the GIL, for `fold`.
std::shared_ptr<Vocabulary> make_vocabulary(const py::list& labels, std::int32_t gap,
                                            const py::function& fold) {
  std::vector<py::object> kept(labels.size());
  std::vector<std::string_view> texts;
  for (const py::handle label : labels) texts.push_back(text_of(label, kept[texts.size()]));
  return std::make_shared<Vocabulary>(texts, gap, [fold](std::string_view text) {
    py::object bytes;
    const py::object folded = fold(py::bytes(text).attr("decode")("utf-8", "surrogatepass"));
    return std::string(text_of(folded, bytes));
  });
}

// For rows that are places among the labels, or -1.
py::array_t<std::int32_t> codes_of(const std::shared_ptr<Vocabulary>& vocabulary,
                                   const py::list& labels, const Array<std::int32_t>& rows,
                                   std::int32_t first, std::int32_t first_rare) {
  const model::ColumnPlan plan{
      .first_code = first, .first_rare = first_rare, .vocabulary = vocabulary};
  std::vector known{plan.code_at(vocabulary->gap())};
  py::object kept;
  for (const py::handle label : labels)
    known.push_back(plan.code_at(vocabulary->place(text_of(label, kept))));
  py::array_t<std::int32_t> codes(rows.size());
  std::ranges::transform(view(rows), codes.mutable_data(), [&](std::int32_t place) {
    return known.at(static_cast<std::size_t>(place) + 1);
  });
  return codes;
}

py::array_t<double> time_parts(const Array<double>& instants, const Array<double>& local) {
  const std::size_t rows = std::min(view(instants).size(), view(local).size());
  py::array_t<double> parts({rows, model::kTimeParts});
  for (std::size_t i = 0; i < rows; ++i) {
    model::write_time_parts(view(instants)[i], view(local)[i],
                            &writable(parts)[i * model::kTimeParts]);
  }
  return parts;
}

std::optional<model::Array> as_numbers(const py::array& array) {
  using enum model::Array::Type;
  const py::dtype dtype = array.dtype();
  if (array.ndim() != 1 || dtype.byteorder() == '>') return std::nullopt;
  const auto of = [&](model::Array::Type type, std::int64_t ticks = 1) {
    return model::Array{type, static_cast<const char*>(array.data()), array.strides(0),
                        static_cast<std::size_t>(array.size()), ticks};
  };
  const auto is = [&](char kind, py::ssize_t size) {
    return dtype.kind() == kind && dtype.itemsize() == size;
  };
  if (is('f', 8)) return of(kFloat64);
  if (is('i', 8)) return of(kInt64);
  if (is('i', 1)) return of(kInt8);
  if (is('i', 2)) return of(kInt16);
  if (is('i', 4)) return of(kInt32);
  if (is('f', 4)) return of(kFloat32);
  if (is('u', 1)) return of(kUInt8);
  if (is('b', 1)) return of(kBool);
  if (!is('M', 8) && !is('m', 8)) return std::nullopt;
  const auto name = dtype.attr("str").cast<std::string>();
  std::int64_t ticks = 1;
  for (const char* unit : {"[s]", "[ms]", "[us]", "[ns]"}) {
    if (name.ends_with(unit)) return of(is('M', 8) ? kTimes : kDurations, ticks);
    ticks *= 1000;
  }
  return std::nullopt;
}

// Of times or durations, with NaN where one is missing.
py::array_t<double> seconds(const py::array& given) {
  const auto cells = as_numbers(given);
  if (!cells) throw py::type_error("expected times or durations");
  std::vector<double> found(cells->size);
  for (std::size_t row = 0; row < found.size(); ++row) found[row] = (*cells)[row].number;
  return to_array(std::move(found));
}

// A whole number that a double holds, or a fraction if the column is known to have decimal points.
bool is_plain_number(std::string_view text, const py::handle& column) {
  const auto are_digits = [](std::string_view part) {
    return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
  };
  text.remove_prefix(text.starts_with('-') ? 1 : 0);
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return text.size() <= 15 && are_digits(text);
  return are_digits(text.substr(0, point)) && are_digits(text.substr(point + 1)) &&
         column.attr("mark").cast<std::string>() == ".";
}

// The block of a table with this schema. None unless each of its cells is missing, a finite number
// of one of the `types`, or a string that can be read in only one way.
py::object plain_block(const py::list& rows, const py::handle& schema, const py::frozenset& types) {
  const auto numeric = schema.attr("numeric").cast<std::vector<std::size_t>>();
  const py::tuple columns = schema.attr("columns");
  std::vector<double> block;
  for (const py::handle row : rows) {
    for (const std::size_t j : numeric) {
      py::object cell = row.cast<py::sequence>()[j], kept;
      if (PyUnicode_CheckExact(cell.ptr())) {
        const std::string_view text = text_of(cell, kept);
        if (columns[j].attr("dtype").cast<std::string>() == "float32") return py::none();
        if (!text.empty() && !is_plain_number(text, columns[j])) return py::none();
        cell = text.empty() ? py::none() : py::object(py::float_(cell));
      } else if (!cell.is_none() && !types.contains(py::type::handle_of(cell))) {
        return py::none();
      }
      block.push_back(cell.is_none() ? model::kGap : PyFloat_AsDouble(cell.ptr()));
      if (PyErr_Occurred() != nullptr) throw py::error_already_set();
      if (std::isinf(block.back())) return py::none();
    }
  }
  return to_array(std::move(block), {rows.size(), numeric.size()});
}

// Each cell's place among the distinct strings, or -1 for None, and those as they first appear.
py::tuple distinct_strings(const py::iterable& cells) {
  const py::dict known;
  std::vector<std::int32_t> codes;
  for (const py::handle cell : cells) {
    PyObject* code = cell.is_none() ? nullptr : PyDict_GetItemWithError(known.ptr(), cell.ptr());
    if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0) throw py::error_already_set();
    const auto next = cell.is_none() ? -1 : static_cast<std::int32_t>(known.size());
    codes.push_back(code == nullptr ? next : static_cast<std::int32_t>(PyLong_AsLong(code)));
    if (code == nullptr && next >= 0) known[cell] = next;
  }
  return py::make_tuple(py::array(std::ssize(codes), codes.data()), py::list(known));
}

// None unless all these strings are dates in plain ASCII, in the form that fit settled.
py::object plain_dates(const py::list& cells, const py::handle& column) {
  const auto order = column.attr("order").cast<std::string>();
  const auto is_odd = [](char letter) { return letter < ' ' || letter > '~'; };
  std::vector<std::int64_t> ticks;
  py::object kept;
  for (const py::handle cell : cells) {
    const std::string_view text = cell.is_none() ? " " : text_of(cell, kept);
    if (text.starts_with(' ') || text.ends_with(' ') || std::ranges::any_of(text, is_odd)) break;
    const text::DateReadings date = text::read_date(text);
    const std::int64_t own = order == "month-first" ? date.month_first : date.day_first;
    if (own == text::kNoTime || date.has_zone != (py::len(column.attr("zone")) > 0)) break;
    if (order.empty() && date.day_first != date.month_first) break;
    ticks.push_back(own);
  }
  if (ticks.size() < cells.size()) return py::none();
  return py::array(py::dtype("M8[us]"), std::ssize(ticks), ticks.data());
}

// The block, the columns of plain strings and dates, and which columns are left; or else None.
py::object plain_cells(const py::list& rows, const py::handle& schema, const py::frozenset& types,
                       const py::handle& strings) {
  py::object block = plain_block(rows, schema, types);
  if (block.is_none()) return block;
  const py::dict others;
  py::list left;
  for (const py::handle j : schema.attr("others")) {
    const py::object column = schema.attr("columns")[j];
    const auto kind = column.attr("kind").cast<std::string>();
    py::list cells;
    for (const py::handle row : rows) cells.append(row[j]);
    const bool are_strings = std::all_of(cells.begin(), cells.end(), [](py::handle cell) {
      return cell.is_none() || PyUnicode_CheckExact(cell.ptr());
    });
    py::object read = py::none();
    if (are_strings && kind == "string") read = strings(*distinct_strings(cells));
    if (are_strings && kind == "time") read = plain_dates(cells, column);
    if (read.is_none()) left.append(j);
    if (!read.is_none()) others[j] = read;
  }
  return py::make_tuple(block, others, left);
}

// Reads the cells of NumPy, pandas and `datetime` that have one meaning.
class OtherCells {
 public:
  Cell operator()(const py::handle& value) const {
    const py::handle type = py::type::handle_of(value);
    if (type.is(float64_) || type.is(float32_)) return Cell::of(value.cast<double>());
    if (type.is(int64_) || type.is(int32_)) {
      const auto number = value.cast<double>();
      return std::abs(number) < 0x1p53 ? Cell::of(number) : Cell{Cell::Kind::kOther};
    }
    if (value.is(na_) || value.is(nat_)) return {};
    const bool has_clock = type.is(datetime_) || type.is(timestamp_);
    if (!has_clock && !type.is(date_)) return {Cell::Kind::kOther};
    const auto part = [&](const char* name) { return value.attr(name).cast<int>(); };
    using namespace std::chrono;
    sys_seconds time = sys_days(year(part("year")) / part("month") / part("day"));
    if (has_clock) {
      if (!value.attr("tzinfo").is_none() || part("microsecond") != 0) return {Cell::Kind::kOther};
      time += hours(part("hour")) + minutes(part("minute")) + std::chrono::seconds(part("second"));
    }
    return {Cell::Kind::kTime, static_cast<double>(time.time_since_epoch().count())};
  }

 private:
  static py::object from(const char* module, const char* name) {
    return py::module_::import(module).attr(name);
  }

  py::object float64_ = from("numpy", "float64"), float32_ = from("numpy", "float32"),
             int64_ = from("numpy", "int64"), int32_ = from("numpy", "int32"),
             na_ = from("pandas", "NA"), nat_ = from("pandas", "NaT"),
             timestamp_ = from("pandas", "Timestamp"), date_ = from("datetime", "date"),
             datetime_ = from("datetime", "datetime");
};

// Each call gives the parts of `Inputs`, or None if a cell needs the full reader.
class Reader {
 public:
  // `positions` has the column of each name. The last two are as TextColumns takes them.
  Reader(const std::vector<std::vector<std::int32_t>>& fields,
         const std::vector<std::shared_ptr<Vocabulary>>& vocabularies, const py::dict& positions,
         const py::list& texts, py::function normal)
      : texts_(texts, std::move(normal)), encoder_(plans_of(fields, vocabularies)) {
    for (const auto& item : positions)
      names_.push_back(py::reinterpret_borrow<py::object>(item.first));
  }

  // Each is a dict with only known keys, or each a list or a tuple of all the cells, or the text of
  // a model that takes nothing else.
  py::object rows(const py::list& rows) const {
    const std::size_t count = rows.size();
    return encoded(count, [&](Encoder::Output out) {
      const bool are_dicts = PyDict_CheckExact(rows[0].ptr());
      for (std::size_t row = 0; row < count; ++row) {
        const py::object cells = rows[row];
        if (!(are_dicts ? put_dict(cells, row, out) : put_list(cells, row, out))) return false;
      }
      return true;
    });
  }

  bool row(const py::object& cells, EncodedRow& row) const {
    row.numbers.resize(encoder_.numbers());
    row.codes.resize(encoder_.codes());
    std::vector<std::string> texts(texts_.blocks().size());
    const Encoder::Output out{row.numbers.data(), row.codes.data(), texts.data()};
    if (!(PyDict_CheckExact(cells.ptr()) ? put_dict(cells, 0, out) : put_list(cells, 0, out)))
      return false;
    if (!texts.empty()) row.texts = read_texts(texts, out);
    return true;
  }

  // Each is None, an array, Arrow strings, or a tuple of codes and one of those.
  py::object columns(const py::list& columns, std::size_t count) const {
    return encoded(count, [&](Encoder::Output out) {
      ArrowStrings arrow;
      std::vector<model::Piece> pieces;
      if (columns.size() != width()) return false;
      for (std::size_t j = 0; j < width(); ++j) {
        if (!add_column(j, columns[j], count, arrow, pieces, out)) return false;
      }
      return encoder_.put(pieces, count, out);
    });
  }

 private:
  // Past so many rows, the full reader is as fast with text, and lets other threads run.
  static constexpr std::size_t kMostTextRows = 1024;

  std::vector<model::ColumnPlan> plans_of(
      const std::vector<std::vector<std::int32_t>>& fields,
      const std::vector<std::shared_ptr<Vocabulary>>& vocabularies) const {
    std::vector<model::ColumnPlan> plans;
    for (const auto& own : fields) {
      model::ColumnPlan& plan = plans.emplace_back(model::ColumnPlan::of(own));
      if (plan.code >= 0) plan.vocabulary = vocabularies.at(static_cast<std::size_t>(plan.code));
    }
    std::int32_t place = 0;
    for (const auto& block : texts_.blocks()) plans.at(block.column).text = place++;
    return plans;
  }

  std::size_t width() const { return encoder_.plans().size(); }
  bool is_bare_text() const {
    return width() == 1 && texts_.blocks().size() == 1 && names_.empty();
  }

  template <class T>
  static py::object make_table(std::size_t rows, std::size_t columns, T*& data) {
    if (columns == 0) return py::none();
    py::array_t<T> table({rows, columns});
    data = table.mutable_data();
    return table;
  }

  template <class Fill>
  py::object encoded(std::size_t count, const Fill& fill) const {
    const auto blocks = texts_.blocks();
    if (count == 0 || (!blocks.empty() && count > kMostTextRows)) return py::none();
    std::vector<std::string> texts(count * blocks.size());
    Encoder::Output out{nullptr, nullptr, texts.data()};
    const py::object numbers = make_table(count, encoder_.numbers(), out.numbers);
    const py::object codes = make_table(count, encoder_.codes(), out.codes);
    if (!fill(out)) return py::none();
    const py::object sparse =
        blocks.empty() ? py::none() : texts_.for_scipy(read_texts(texts, out));
    return py::make_tuple(numbers, codes, py::none(), sparse);
  }

  // Also writes the numbers that mark a missing text.
  TextRows read_texts(std::span<const std::string> texts, Encoder::Output out) const {
    const auto blocks = texts_.blocks();
    std::vector<bool> gaps;
    TextRows rows = texts_.rows(texts, gaps);
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      const std::int32_t number = encoder_.plans()[blocks[i % blocks.size()].column].number;
      double* row = out.numbers + i / blocks.size() * encoder_.numbers();
      if (number >= 0) row[number] = gaps[i] ? model::kGap : 0;
    }
    return rows;
  }

  Cell cell_of(const py::handle& value, py::object& kept) const {
    PyObject* object = value.ptr();
    if (PyUnicode_CheckExact(object)) return Cell::of(text_of(value, kept));
    if (value.is_none()) return {};
    if (PyBool_Check(object)) return Cell::truth(object == Py_True);
    return read_other_(value);
  }

  bool put(std::size_t column, std::size_t row, const py::handle& value,
           Encoder::Output out) const {
    if (encoder_.plans()[column].kind == model::ColumnPlan::Kind::kIgnored) return true;
    PyObject* object = value.ptr();
    if (PyFloat_CheckExact(object))
      return encoder_.put(column, row, PyFloat_AS_DOUBLE(object), out);
    if (PyLong_CheckExact(object)) {
      int overflow = 0;
      const auto number = static_cast<double>(PyLong_AsLongLongAndOverflow(object, &overflow));
      return overflow == 0 && std::abs(number) < 0x1p53 && encoder_.put(column, row, number, out);
    }
    py::object kept = py::reinterpret_borrow<py::object>(value);
    return encoder_.put(column, row, cell_of(value, kept), out);
  }

  bool put_list(const py::object& cells, std::size_t row, Encoder::Output out) const {
    if (PyUnicode_CheckExact(cells.ptr())) return is_bare_text() && put(0, row, cells, out);
    if (!PyList_CheckExact(cells.ptr()) && !PyTuple_CheckExact(cells.ptr())) return false;
    for (std::size_t j = 0; j < width(); ++j) {
      // A call into Python may let another thread change the list.
      if (static_cast<std::size_t>(PySequence_Fast_GET_SIZE(cells.ptr())) != width()) return false;
      if (!put(j, row, PySequence_Fast_GET_ITEM(cells.ptr(), static_cast<Py_ssize_t>(j)), out))
        return false;
    }
    return true;
  }

  // It keeps an equal string in place of the name, since the next row is likely to have that one.
  bool is_name(std::size_t column, PyObject* key) const {
    py::object& name = names_[column];
    if (key == name.ptr()) return true;
    if (!PyUnicode_CheckExact(key) || !PyUnicode_CheckExact(name.ptr()) ||
        PyUnicode_Compare(key, name.ptr()) != 0)
      return false;
    name = py::reinterpret_borrow<py::object>(key);
    return true;
  }

  bool put_dict(const py::object& cells, std::size_t row, Encoder::Output out) const {
    if (!PyDict_CheckExact(cells.ptr()) || names_.size() != width()) return false;
    Py_ssize_t found = 0, position = 0;
    for (std::size_t j = 0; j < width(); ++j) {
      // Keys mostly come in the order of the columns, which spares looking them up.
      PyObject *key = nullptr, *value = nullptr;
      if (PyDict_Next(cells.ptr(), &position, &key, &value) == 0 || !is_name(j, key)) {
        value = PyDict_GetItemWithError(cells.ptr(), py::object(names_[j]).ptr());
      }
      if (value == nullptr && PyErr_Occurred() != nullptr) throw py::error_already_set();
      found += value != nullptr ? 1 : 0;
      if (!put(j, row, value != nullptr ? value : Py_None, out)) return false;
    }
    return found == PyDict_Size(cells.ptr());
  }

  // Takes a column of objects at once, and lists the pieces of any other.
  bool add_column(std::size_t j, const py::object& given, std::size_t count, ArrowStrings& arrow,
                  std::vector<model::Piece>& pieces, Encoder::Output out) const {
    if (given.is_none()) {
      for (std::size_t row = 0; row < count; ++row) encoder_.put(j, row, Cell{}, out);
      return true;
    }
    const bool has_levels = PyTuple_CheckExact(given.ptr());
    const py::object cells = has_levels ? py::object(given[py::int_(1)]) : given;
    std::optional<model::Array> codes = model::Array{};
    if (has_levels) {
      codes = as_numbers(py::reinterpret_borrow<py::tuple>(given)[0].cast<py::array>());
      if (!codes || codes->size != count || codes->type < model::Array::Type::kInt32 ||
          codes->type > model::Array::Type::kInt8)
        return false;
    }
    std::optional<std::vector<model::Array>> chunks;
    if (!py::isinstance<py::array>(cells)) {
      chunks = arrow.read(cells);
    } else if (const auto array = py::reinterpret_borrow<py::array>(cells);
               array.dtype().kind() == 'O') {
      return put_objects(j, array, *codes, count, out);
    } else if (const auto numbers = as_numbers(array)) {
      chunks = {*numbers};
    }
    if (!chunks || (has_levels && chunks->size() != 1)) return false;
    std::size_t row = 0;
    for (const model::Array& chunk : *chunks) {
      row += pieces.emplace_back(model::Piece{j, row, chunk, *codes}).size();
    }
    return row == count;
  }

  bool put_objects(std::size_t j, const py::array& array, const model::Array& codes,
                   std::size_t count, Encoder::Output out) const {
    const auto size = static_cast<std::size_t>(array.size());
    if (array.ndim() != 1 || (codes.data == nullptr && size != count)) return false;
    const auto* data = static_cast<const char*>(array.data());
    for (std::size_t row = 0; row < count; ++row) {
      const auto at = codes.data != nullptr ? static_cast<py::ssize_t>(codes[row].number)
                                            : static_cast<py::ssize_t>(row);
      PyObject* value = static_cast<std::size_t>(at) < size
                            ? *reinterpret_cast<PyObject* const*>(data + at * array.strides(0))
                            : nullptr;
      if (!put(j, row, value != nullptr ? value : Py_None, out)) return false;
    }
    return true;
  }

  TextColumns texts_;
  Encoder encoder_;
  mutable std::vector<py::object> names_;  // under the GIL
  OtherCells read_other_;
};

void bind(py::module_& module) {
  py::class_<Vocabulary, std::shared_ptr<Vocabulary>>(module, "Vocabulary")
      .def(py::init(&make_vocabulary))
      .def("codes", &codes_of)
      .def("place", [](const Vocabulary& vocabulary, const py::str& label) {
        py::object kept;
        return vocabulary.place(text_of(label, kept));
      });
  py::class_<Reader>(module, "Reader")
      .def(py::init<const std::vector<std::vector<std::int32_t>>&,
                    const std::vector<std::shared_ptr<Vocabulary>>&, const py::dict&,
                    const py::list&, py::function>())
      .def("rows", &Reader::rows)
      .def("columns", &Reader::columns);
  using Kind = model::ColumnPlan::Kind;
  py::native_enum<Kind>(module, "Kind", "enum.IntEnum")
      .value("IGNORED", Kind::kIgnored)
      .value("EMPTY", Kind::kEmpty)
      .value("NUMBER", Kind::kNumber)
      .value("STRING", Kind::kString)
      .value("TIME", Kind::kTime)
      .value("WRITTEN_TIME", Kind::kWrittenTime)
      .value("DURATION", Kind::kDuration)
      .finalize();
  module.def("time_parts", &time_parts).def("seconds", &seconds).def("plain_cells", &plain_cells);
  module.def("distinct_strings", &distinct_strings);
  module.def("unknown_code", [](const py::str& label) {
    py::object kept;
    return model::unknown_code(text_of(label, kept));
  });
}

const Area area("tables", &bind);

}  // namespace

RowReader row_reader(const py::object& reader) {
  return [owner = reader, own = &reader.cast<const Reader&>()](
             const py::object& cells, EncodedRow& row) { return own->row(cells, row); };
}

}  // namespace hedgerow::bindings
