// The features and the hashes of a table's numbers.
#include "views/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "bindings/views.hpp"
#include "support/mixed.hpp"

namespace hedgerow::bindings {
namespace {

using views::ColumnSummary;
using views::NumberFeatures;
using Flags = Array<std::uint8_t>;

template <class T>
std::vector<T> field(const py::handle& record, const char* name) {
  const auto array = record.attr(name).cast<Array<T>>();
  return {view(array).begin(), view(array).end()};
}

NumberFeatures numbers_of(const py::handle& x) {
  return {field<std::int32_t>(x, "sources"), field<double>(x, "centers"),
          field<double>(x, "spreads"),       field<float>(x, "scales"),
          field<float>(x, "edges"),          field<std::int32_t>(x, "ramps"),
          field<std::uint8_t>(x, "marked"),  field<float>(x, "means")};
}

// Each row of `sorted` is the sample of one column.
struct Summary {
  Summary(Array<double> given, std::size_t enough_rows)
      : sorted(std::move(given)), enough(enough_rows) {
    if (sorted.ndim() != 2 || sorted.shape(1) == 0) throw std::invalid_argument("no sample");
    const auto rows = static_cast<std::size_t>(sorted.shape(1));
    for (std::size_t at = 0; at < view(sorted).size(); at += rows) {
      columns.emplace_back(view(sorted).subspan(at, rows));
    }
  }

  py::tuple fit(const Flags& varying, const Flags& marked, bool has_ramps, double widening) const {
    auto made =
        NumberFeatures::fit(columns, view(varying), view(marked), enough, has_ramps, widening);
    const std::size_t count = made.sources.size();
    return py::make_tuple(to_array(std::move(made.sources)), to_array(std::move(made.centers)),
                          to_array(std::move(made.spreads)), to_array(std::move(made.scales)),
                          to_array(std::move(made.edges), {count, views::Weights::kKnots}),
                          to_array(std::move(made.ramps)),
                          to_array(std::move(made.marked)).attr("astype")("bool"),
                          to_array(std::move(made.means)));
  }

  Array<double> sorted;
  std::size_t enough;
  std::vector<ColumnSummary> columns;
};

template <class Get>
auto each_column(Get get) {
  return [get](const Summary& summary) {
    std::vector<double> found;
    found.reserve(summary.columns.size());
    for (const auto& column : summary.columns) {
      found.push_back(static_cast<double>(std::invoke(get, column)));
    }
    return to_array(std::move(found));
  };
}

py::list terms(const py::handle& numbers) {
  const NumberFeatures own = numbers_of(numbers);
  py::list found;
  for (const auto& term : own.terms()) {
    found.append(py::make_tuple(own.sources[term.number], static_cast<int>(term.role), term.step));
  }
  return found;
}

py::object features(const py::handle& numbers, const py::array& cells) {
  if (cells.ndim() != 2) throw std::invalid_argument("the numbers must be a table");
  const auto rows = static_cast<std::size_t>(cells.shape(0));
  Keeper arrays;
  views::EitherTable<float, double> table{.columns = static_cast<std::size_t>(cells.shape(1))};
  if (cells.itemsize() == sizeof(float)) {
    table.first = arrays.keep<float>(cells).data();
  } else {
    table.second = arrays.keep<double>(cells).data();
  }
  const NumberFeatures own = numbers_of(numbers);
  py::array_t<float> found({own.means.size(), rows});
  run_job(1, py::none(), [&, out = found.mutable_data()](Job&) { own.features(table, rows, out); });
  return found.attr("T");
}

py::tuple fold(const py::handle& numbers, const Array<double>& weights) {
  const NumberFeatures own = numbers_of(numbers);
  const std::size_t count = own.sources.size(), knots = views::Weights::kKnots;
  const auto width = static_cast<std::size_t>(weights.shape(1));
  auto made = own.fold(view(weights), width);
  return py::make_tuple(to_array(std::move(made.bias)),
                        to_array(std::move(made.knots), {count, knots}),
                        to_array(std::move(made.intercepts), {count, knots + 1, width}),
                        to_array(std::move(made.slopes), {count, knots + 1, width}),
                        to_array(std::move(made.missing), {count, width}));
}

// As `Linear` in `hedgerow.tables` describes them.
py::array_t<double> linear_features(const py::handle& x, const Array<double>& cells) {
  enum Kind : std::uint8_t { kValue, kMark, kCosine, kSine };
  const auto sources = field<std::uint32_t>(x, "sources");
  const auto kinds = field<std::uint8_t>(x, "kinds");
  const auto centers = field<double>(x, "centers"), scales = field<double>(x, "scales"),
             fills = field<double>(x, "fills");
  const auto feature = [&](double value, std::size_t k) {
    if (std::isnan(value)) return fills.at(k);
    if (kinds.at(k) == kValue) return (value - centers.at(k)) / scales.at(k);
    if (kinds[k] == kMark) return 0.0;
    const double period = scales.at(k), rest = std::fmod(value, period);
    const double angle = (rest < 0 ? rest + period : rest) * (2 * std::numbers::pi / period);
    return kinds[k] == kCosine ? std::cos(angle) : std::sin(angle);
  };
  const auto table = cells.unchecked<2>();
  if (std::ranges::any_of(sources, [&](std::uint32_t j) { return j >= table.shape(1); })) {
    throw std::invalid_argument("unsound features of numbers");
  }
  py::array_t<double> found({table.shape(0), std::ssize(sources)});
  run_job(1, {}, [&, out = found.mutable_data()](Job&) {
    for (py::ssize_t row = 0, at = 0; row < table.shape(0); ++row) {
      for (std::size_t k = 0; k < sources.size(); ++k)
        out[at++] = feature(table(row, sources[k]), k);
    }
  });
  return found;
}

std::uint64_t key_of(std::uint64_t bits) {
  return mixed(bits ^ (bits >> 32U) ^ 0xd6e8feb86659fd93ULL);
}

// A fraction may have come as a float. Whole numbers, which may be ids, keep every digit.
std::uint64_t number_key(double x) {
  const double rounded = std::abs(x) < 0x1p23 ? static_cast<float>(x) : x;
  return std::isnan(x) ? 0 : key_of(std::bit_cast<std::uint64_t>(rounded + 0.0));
}

std::uint64_t time_key(std::int64_t ticks) {
  const bool is_missing = ticks == std::numeric_limits<std::int64_t>::min();
  return is_missing ? 0 : key_of(static_cast<std::uint64_t>(ticks));
}

void bind(py::module_& module) {
  py::class_<Summary>(module, "Summary")
      .def(py::init<Array<double>, std::size_t>())
      .def_property_readonly("present",
                             each_column([](const ColumnSummary& x) { return x.values.size(); }))
      .def_property_readonly("distinct", each_column(&ColumnSummary::distinct))
      .def_property_readonly("median", each_column(&ColumnSummary::median))
      .def_property_readonly("range", each_column(&ColumnSummary::range))
      .def_property_readonly("deviation", each_column(&ColumnSummary::deviation))
      .def(
          "flat",
          [](const Summary& summary, const Flags& are_single) {
            return to_array(views::flat_columns(summary.columns, view(are_single), summary.enough));
          })
      .def("fit", &Summary::fit);
  module.def("mixed", py::vectorize(&mixed));
  module.def("number_keys", py::vectorize(&number_key));
  module.def("time_keys", py::vectorize(&time_key));
  module.def("number_terms", &terms);
  module.def("number_features", &features);
  module.def("linear_features", &linear_features);
  module.def("fold_numbers", &fold);
}

const Area area("tables", &bind);

}  // namespace
}  // namespace hedgerow::bindings
