#include "model/exported.hpp"

#include <algorithm>

namespace hedgerow::model {
namespace {

constexpr std::size_t kBlock = 2048, kMostCells = std::size_t{1} << 20U;
constexpr double kLargestDense = 1e15;

views::Weights read_weights(const Archive& archive) {
  const auto checked = [&]<class T>(T /*type*/, const std::string& name) {
    const auto values = archive.get<T>("views." + name);
    require(std::ranges::none_of(values, [](T x) { return std::isnan(x); }),
            "weights of the views");
    return values;
  };
  const auto floats = [&](const char* name) { return checked(0.0F, name); };
  return {floats("bias"),          archive.get<std::int32_t>("views.sources"),
          checked(0.0, "centers"), checked(0.0, "spreads"),
          floats("knots"),         floats("intercepts"),
          floats("slopes"),        floats("missing"),
          floats("categories"),    floats("dense_weights"),
          floats("sparse_weights")};
}

std::optional<networks::Predictor> read_networks(const Archive& archive) {
  if (!archive.entries.contains("networks.shape")) return std::nullopt;
  networks::Arrays arrays;
  networks::Arrays::each(arrays, [&]<class Vector>(const char* name, Vector& array) {
    const auto values = archive.get<typename Vector::value_type>(std::string("networks.") + name);
    array.assign(values.begin(), values.end());
  });
  return networks::Predictor(std::move(arrays));
}

Encoder read_encoder(const Archive& archive) {
  constexpr std::size_t kFields = 7;
  const auto fields = archive.get<std::int32_t>("columns.plans");
  const std::vector<std::string_view> all = archive.texts("columns.labels");
  const auto fold = std::make_shared<Fold>(fold_by_table(archive.get<std::int32_t>("letters.from"),
                                                         archive.get<std::int32_t>("letters.to")));
  require(fields.size() % kFields == 0, "columns");
  std::span labels(all);
  std::vector<ColumnPlan> plans;
  for (std::size_t i = 0; i < fields.size(); i += kFields) {
    ColumnPlan& plan = plans.emplace_back(ColumnPlan::of(fields.subspan(i, ColumnPlan::kFields)));
    if (plan.code < 0) continue;
    const auto count = static_cast<std::size_t>(fields[i + 6]);
    require(count <= labels.size(), "categories");
    plan.vocabulary = std::make_shared<Vocabulary>(labels.first(count), fields[i + 5],
                                                   [fold](auto text) { return (*fold)(text); });
    labels = labels.subspan(count);
  }
  require(labels.empty(), "categories");
  return Encoder(std::move(plans));
}

std::invalid_argument refusal(const Column& column, const std::string& problem) {
  return std::invalid_argument("column '" + column.name + "' " + problem);
}

void check_cells(const Column& column, const Cells& cells, std::size_t rows) {
  if (column.kind == Column::Kind::kCategory) {
    if (cells.texts == nullptr) throw refusal(column, "needs texts");
    return;
  }
  if (cells.numbers == nullptr) throw refusal(column, "needs numbers");
  for (std::size_t i = 0; i < rows * column.width; ++i) {
    if (std::isinf(cells.numbers[i])) {
      throw refusal(column, "has infinity in row " + std::to_string(i / column.width) +
                                "; use NaN for a missing value");
    }
    if (!column.zone.empty() && !std::isnan(cells.numbers[i]) &&
        (cells.utc_offsets == nullptr || !(std::abs(cells.utc_offsets[i]) < 86400))) {
      throw refusal(column, "needs utc_offsets, in seconds, for the time zone " + column.zone);
    }
  }
}

}  // namespace

Exported::Exported(Archive archive)
    : archive_(std::move(archive)),
      projection_(read_weights(archive_)),
      networks_(read_networks(archive_)),
      predictor_(projection_, networks_ ? &*networks_ : nullptr, archive_),
      forest_(archive_),
      corrections_(archive_, forest_.ensemble(), predictor_),
      encoder_(read_encoder(archive_)) {
  for (const std::string_view name : archive_.texts("names")) names_.emplace_back(name);
  require(names_.size() == predictor_.columns(), "names of the answers");
  read_columns();
  // Rows of this shape must pass every check, so that a sound file never fails later.
  const std::size_t dense = dense_fills_.size();
  if (is_sparse_ || has_text_) return;
  const std::vector<const char*> texts(1);
  std::vector<double> gaps(std::max<std::size_t>(dense, 1), kGap), values(names_.size());
  answer(std::vector(columns_.size(), Cells{gaps.data(), texts.data(), nullptr}), 1, values);
}

void Exported::read_columns() {
  const std::size_t count = encoder_.plans().size();
  const auto names = archive_.texts("columns.names"), zones = archive_.texts("columns.zones");
  const auto kinds = archive_.get<std::int32_t>("columns.kinds", count);
  const auto widths = archive_.get<std::int32_t>("columns.widths", count);
  is_sparse_ = archive_.get<std::int32_t>("columns.is_sparse", 1)[0] != 0;
  has_text_ = std::ranges::count(kinds, static_cast<int>(Column::Kind::kText)) > 0;
  dense_fills_ = archive_.get<double>("dense.fills");
  dense_offsets_ = archive_.get<double>("dense.offsets", dense_fills_.size());
  dense_sources_ = archive_.get<std::int32_t>("dense.sources", 2 * dense_fills_.size());
  require(names.size() == count && zones.size() == count, "columns");
  for (std::size_t j = 0; j < count; ++j) {
    using enum Column::Kind;
    require(kinds[j] >= 0 && kinds[j] <= static_cast<int>(kText), "kind of column");
    const auto kind = static_cast<Column::Kind>(kinds[j]);
    const auto width = static_cast<std::size_t>(widths[j]);
    const ColumnPlan& plan = encoder_.plans()[j];
    const auto wanted =
        kind == kDate ? ColumnPlan::Kind::kTime
                      : (kind == kCategory ? ColumnPlan::Kind::kString : ColumnPlan::Kind::kNumber);
    require(has_text_ || (plan.kind == wanted && (plan.code >= 0) == (kind == kCategory)),
            "kind of column");
    require(width == 1 || (kind == kVector && width > 0 && width <= dense_fills_.size()),
            "width of a column");
    require(has_text_ || zones[j].empty() || (kind == kDate && plan.number >= 0), "time zone");
    columns_.push_back({std::string(names[j]), std::string(zones[j]), kind, width});
  }
  for (std::size_t i = 0; i < dense_fills_.size(); ++i) {
    const auto j = static_cast<std::size_t>(dense_sources_[2 * i]);
    require(j < count && columns_[j].kind != Column::Kind::kCategory &&
                static_cast<std::size_t>(dense_sources_[2 * i + 1]) < columns_[j].width &&
                std::isfinite(dense_fills_[i]) && std::isfinite(dense_offsets_[i]),
            "block");
  }
}

void Exported::require_typed_columns() const {
  if (is_sparse_)
    throw std::invalid_argument("it takes sparse rows, which only Python can give it");
  for (const Column& column : columns_) {
    if (column.kind == Column::Kind::kText)
      throw refusal(column, "is free text, which only Python can read");
  }
}

void Exported::answer(const views::Inputs& inputs, Answers answers, Job& job,
                      std::span<const std::uint64_t> row_keys) const {
  std::vector<std::int8_t> points(has_corrections() ? inputs.rows * projection_.width() : 0);
  if (answers.points.empty()) answers.points = points;
  predictor_.answer(forest_.ensemble(), inputs, answers, job);
  if (has_corrections()) corrections_.apply(inputs, row_keys, answers);
  if (!std::ranges::all_of(answers.values, [](double value) { return std::isfinite(value); })) {
    throw std::invalid_argument("the model's weights overflow on these rows");
  }
}

void Exported::encode(std::size_t column, const Cells& cells, std::size_t begin, std::size_t count,
                      Encoder::Output out) const {
  const auto& [name, zone, kind, width] = columns_[column];
  const ColumnPlan& plan = encoder_.plans()[column];
  for (std::size_t i = 0; i < count && (plan.number >= 0 || plan.code >= 0); ++i) {
    const std::size_t row = begin + i;
    if (kind == Column::Kind::kCategory) {
      const char* text = cells.texts[row];
      encoder_.put(column, i, text == nullptr ? Cell{} : Cell::of(text), out);
      std::int32_t& code = out.codes[i * encoder_.codes() + static_cast<std::size_t>(plan.code)];
      if (code < 0 && text != nullptr) code = unknown_code(text);
      continue;
    }
    const std::span numbers(cells.numbers + row * width, width);
    double* own = out.numbers + i * encoder_.numbers() + plan.number;
    if (kind == Column::Kind::kDate) {
      const bool is_zoned = !zone.empty() && !std::isnan(numbers[0]);
      write_time_parts(numbers[0], numbers[0] + (is_zoned ? cells.utc_offsets[row] : 0), own);
    } else if (kind == Column::Kind::kVector) {  // Its number only marks a gap.
      *own = std::ranges::all_of(numbers, [](double x) { return std::isnan(x); }) ? kGap : 0;
    } else {
      *own = numbers[0];
    }
  }
}

void Exported::encode_dense(std::span<const Cells> cells, std::size_t begin, std::size_t count,
                            float* out) const {
  const std::size_t size = dense_fills_.size();
  for (std::size_t k = 0; k < size; ++k) {
    const auto column = static_cast<std::size_t>(dense_sources_[2 * k]);
    const double* numbers = cells[column].numbers + dense_sources_[2 * k + 1];
    for (std::size_t i = 0; i < count; ++i) {
      const double number = numbers[(begin + i) * columns_[column].width];
      const double shifted = (std::isnan(number) ? dense_fills_[k] : number) - dense_offsets_[k];
      out[i * size + k] = static_cast<float>(std::clamp(shifted, -kLargestDense, kLargestDense));
    }
  }
}

void Exported::answer(std::span<const Cells> cells, std::size_t rows,
                      std::span<double> values) const {
  require_typed_columns();
  if (cells.size() != columns_.size()) {
    throw std::invalid_argument("the model takes " + std::to_string(columns_.size()) +
                                " columns, got " + std::to_string(cells.size()));
  }
  for (std::size_t j = 0; j < cells.size() && rows > 0; ++j)
    check_cells(columns_[j], cells[j], rows);
  const std::size_t width = encoder_.numbers() + encoder_.codes() + dense_fills_.size();
  const std::size_t most = std::min({rows, kBlock, 1 + kMostCells / (width + 1)});
  std::vector<double> numbers(most * encoder_.numbers());
  std::vector<std::int32_t> codes(most * encoder_.codes());
  std::vector<float> dense(most * dense_fills_.size());
  views::Inputs inputs;
  inputs.numbers = {nullptr, numbers.data(), encoder_.numbers()};
  inputs.codes = codes.data();
  inputs.code_columns = encoder_.codes();
  inputs.dense = {dense.data(), nullptr, dense_fills_.size()};
  Job job;
  for (std::size_t begin = 0; begin < rows; begin += most) {
    inputs.rows = std::min(most, rows - begin);
    for (std::size_t j = 0; j < cells.size(); ++j) {
      encode(j, cells[j], begin, inputs.rows, {numbers.data(), codes.data()});
    }
    encode_dense(cells, begin, inputs.rows, dense.data());
    answer(inputs, {.values = values.subspan(begin * names_.size(), inputs.rows * names_.size())},
           job);
  }
}

}  // namespace hedgerow::model
