// Training small networks, and their answers.

#include <pybind11/stl.h>

#include <map>
#include <string>

#include "bindings/views.hpp"
#include "networks/blend.hpp"
#include "networks/design.hpp"
#include "networks/learner.hpp"
#include "networks/predictor.hpp"
#include "networks/pruning.hpp"
#include "support/pacer.hpp"
#include "support/parallel.hpp"

namespace hedgerow::bindings {
namespace {

// Fills an array from the entry of its name, which must have its type.
template <class Vector>
void read_array(const py::dict& given, const char* name, Vector& array) {
  using Element = typename Vector::value_type;
  networks::require(given.contains(name) && py::isinstance<py::array_t<Element>>(given[name]),
                    name);
  const auto values = py::cast<Array<Element>>(given[name]);
  array.assign(values.data(), values.data() + values.size());
}

networks::Predictor read_predictor(const py::dict& given) {
  networks::Arrays arrays;
  networks::Arrays::each(arrays,
                         [&](const char* name, auto& array) { read_array(given, name, array); });
  return networks::Predictor(std::move(arrays));
}

py::array_t<double> apply(const networks::Predictor& predictor, const py::handle& given,
                          std::size_t rows, int threads) {
  constexpr std::size_t kBlock = 10 * networks::kBlockRows;
  const OwnedInputs table(given, rows);
  predictor.check(table.inputs);
  py::array_t<double> raw({rows, predictor.outputs()});
  double* out = raw.mutable_data();
  run_job(threads, {}, [&](Job& job) {
    parallel_for(job, (rows + kBlock - 1) / kBlock, [&](std::size_t block, int) {
      thread_local networks::Predictor::Scratch scratch;
      const std::size_t begin = block * kBlock;
      predictor.apply(table.inputs, begin, std::min(kBlock, rows - begin),
                      out + begin * predictor.outputs(), scratch);
    });
  });
  return raw;
}

networks::Loss read_loss(const py::handle& given) {
  using enum networks::Loss::Kind;
  const std::map<std::string, networks::Loss::Kind> kinds{{"softmax", kSoftmax},
                                                          {"logistic", kLogistic},
                                                          {"squared", kSquared},
                                                          {"absolute", kAbsolute},
                                                          {"tweedie", kTweedie}};
  return {kinds.at(given.attr("name").cast<std::string>()), given.attr("power").cast<float>()};
}

networks::Settings read_settings(const py::handle& given) {
  const auto real = [&](const char* name) { return given.attr(name).cast<float>(); };
  return {given.attr("batch").cast<std::size_t>(),
          real("dropout"),
          real("blanking"),
          real("window"),
          real("output_decay"),
          real("noise_share"),
          real("noise_power"),
          {real("first_decay"), real("second_decay"), real("epsilon"), real("table_rate"),
           real("scale_rate"), real("table_decay"), real("weight_decay"), real("scale_decay"),
           real("table_lasso"), real("line_lasso")}};
}

networks::DesignSettings read_design_settings(const py::handle& given, bool has_direct_path) {
  const auto whole = [&](const char* name) { return given.attr(name).cast<std::size_t>(); };
  return {whole("fewest_ramps"), whole("most_ramps"),  whole("few_values"),
          whole("level_ramps"),  whole("trend_ramps"), given.attr("ramp_gain").cast<double>(),
          whole("marks"),        whole("crosses"),     whole("missed_crosses"),
          has_direct_path};
}

// Calls `visit(loss, row, outputs, targets)` for each row of a table of raw outputs.
template <class Visit>
void for_outputs(const py::handle& given, const Array<double>& raw, const Array<float>& targets,
                 const Visit& visit) {
  const networks::Loss loss = read_loss(given);
  networks::require(raw.ndim() == 2 && raw.shape(1) > 0, "outputs");
  const auto rows = static_cast<std::size_t>(raw.shape(0));
  const auto outputs = static_cast<std::size_t>(raw.shape(1));
  networks::require(view(targets).size() == rows * loss.targets(outputs), "targets");
  run_job(1, {}, [&](Job& job) {
    Pacer pacer(job);
    for (std::size_t row = 0; row < rows; ++row) {
      visit(loss, row, outputs, targets.data() + row * loss.targets(outputs));
      pacer.step(outputs);
    }
  });
}

py::array_t<double> losses(const py::handle& given, const Array<double>& raw,
                           const Array<float>& targets) {
  std::vector<double> values;
  for_outputs(given, raw, targets, [&](const auto& loss, auto row, auto outputs, const float* own) {
    values.push_back(loss.value(raw.data() + row * outputs, outputs, own));
  });
  return to_array(std::move(values));
}

py::array_t<double> slopes(const py::handle& given, const Array<double>& raw,
                           const Array<float>& targets) {
  std::vector values(view(raw).begin(), view(raw).end());
  for_outputs(given, raw, targets, [&](const auto& loss, auto row, auto outputs, const float* own) {
    loss.differentiate(values.data() + row * outputs, outputs, own, 1.0);
  });
  return to_array(std::move(values), std::vector<std::size_t>(raw.shape(), raw.shape() + 2));
}

networks::BlendWeights fit_blend(const py::handle& given, const std::array<Array<double>, 3>& terms,
                                 const Array<double>& closeness, const Array<double>& factors,
                                 const Array<float>& targets, const std::array<double, 2>& usual,
                                 const networks::BlendWeights& low,
                                 const networks::BlendWeights& high) {
  const networks::Loss loss = read_loss(given);
  const networks::BlendRows rows{view(terms[0]),  view(terms[1]), view(terms[2]),
                                 view(closeness), view(factors),  view(targets)};
  return run_job(1, {},
                 [&](Job& job) { return networks::fit_blend(loss, rows, usual, low, high, job); });
}

py::array_t<std::int64_t> lone_keys(const networks::Predictor& predictor, const py::handle& given,
                                    std::size_t rows) {
  const OwnedInputs table(given, rows);
  return to_array(
      run_job(1, {}, [&](Job& job) { return predictor.features().lone_keys(table.inputs, job); }));
}

// The features that were chosen for a `hedgerow.networks` Task, and its rows as terms of them.
class Problem {
 public:
  Problem(const py::handle& task, const Array<float>& numeric_targets, const py::handle& scores,
          const py::handle& settings, std::size_t direct, std::size_t views, std::uint64_t seed,
          int threads, const py::handle& progress)
      : prior_(arrays_.keep<float>(task.attr("prior"))), linear_(scores.attr("arrays")()) {
    Keeper passing;
    const py::object weights = task.attr("weights"), outline = task.attr("outline");
    networks::Rows rows{arrays_.keep<float>(task.attr("targets")),
                        arrays_.keep<float>(weights / weights.attr("mean")()),
                        arrays_.keep<std::int32_t>(task.attr("folds")),
                        arrays_.keep<float>(scores.attr("by_row"))};
    const OwnedInputs table(task.attr("inputs"), rows.folds.size());
    std::vector<std::int32_t> signs(table.inputs.numbers.columns);
    for (const auto& [j, sign] : task.attr("signs").cast<std::map<std::size_t, int>>())
      signs.at(j) = sign;
    const networks::Loss loss = read_loss(task.attr("loss"));
    const networks::Task given{table.inputs,
                               passing.keep<std::uint32_t>(outline.attr("numbers")),
                               passing.keep<std::uint32_t>(outline.attr("dates")),
                               signs,
                               outline.attr("codes").cast<std::size_t>(),
                               view(numeric_targets),
                               loss.kind == networks::Loss::Kind::kTweedie,
                               rows.weights,
                               rows.folds,
                               passing.keep<std::uint32_t>(task.attr("groups")),
                               task.attr("networks").cast<std::size_t>(),
                               passing.keep<float>(task.attr("misses"))};
    const auto chosen = read_design_settings(settings, direct > 0);
    design_ = run_job(1, progress, [&](Job& job) {
      return networks::design(given, rows.offsets, views, chosen, seed, job);
    });
    networks::FeatureArrays::each(design_.arrays, [&](const char* name, auto& array) {
      if (linear_.contains(name)) read_array(linear_, name, array);
    });
    const py::tuple sizes = py::make_tuple(design_.linkage.rows(), settings.attr("width"),
                                           settings.attr("depth"), prior_.size(), direct);
    shape_ = arrays_.keep<std::int32_t>(sizes);
    run_job(threads, progress, [&](Job& job) {
      problem_ = std::make_unique<networks::Problem>(
          std::move(design_.arrays), networks::Shape::of(shape_), loss, table.inputs, rows,
          std::move(design_.late), views, job);
    });
  }

  // As they are saved.
  py::dict arrays() const {
    const networks::FeatureArrays& features = problem_->features().arrays();
    const auto statistics = static_cast<std::size_t>(features.counts[2]);
    const std::map<std::string, std::size_t> widths{
        {"phases", 3}, {"keyed", 3}, {"units", 2}, {"curves", 5}, {"statistics", statistics}};
    py::dict arrays;
    networks::FeatureArrays::each(features, [&](const char* name, const auto& array) {
      std::vector<std::size_t> shape;
      if (widths.contains(name)) shape = {array.size() / widths.at(name), widths.at(name)};
      arrays[name] = to_array(std::vector(array.begin(), array.end()), shape);
    });
    for (const auto& [name, array] : linear_) arrays[name] = array;
    arrays["shape"] = to_array(std::vector(shape_.begin(), shape_.end()));
    return arrays;
  }

  // The factor of each row of the table, as one network sees one training row.
  py::array_t<float> factors(std::size_t network, std::uint32_t row) const {
    networks::require(row < problem_->folds().size(), "rows");
    networks::Listing listing;
    const kernels::SparseRows listed = problem_->list(network, std::array{row}, 0, listing);
    std::vector<float> found(problem_->shape().table_rows);
    for (const auto& term : std::span(listed.terms, listed.starts[1]))
      found[term.index] += term.factor;
    return to_array(std::move(found));
  }

  py::tuple linkage() const {
    const networks::Linkage& linkage = design_.linkage;
    py::list groups;
    for (const auto& own : linkage.groups)
      groups.append(py::make_tuple(own.end, own.base, own.sign));
    return py::make_tuple(groups, linkage.parents, linkage.gains, linkage.slopes);
  }

 private:
  friend class Trainer;

  Keeper arrays_;
  std::span<const float> prior_;
  py::dict linear_;  // the arrays of the scores
  std::span<const std::int32_t> shape_;
  networks::Design design_;
  std::unique_ptr<networks::Problem> problem_;
};

// Networks in training. It borrows the problem. Calls must not overlap.
class Trainer {
 public:
  // All start from `start`, or each from random parameters if that is empty.
  Trainer(const Problem& problem, const py::handle& settings, std::size_t count, std::uint64_t seed,
          const Array<float>& start)
      : problem_(problem.problem_.get()) {
    networks::require(count > 0, "settings");
    const networks::Settings chosen = read_settings(settings);
    const networks::Linkage& linkage = problem.design_.linkage;
    run_job(1, {}, [&](Job& job) {
      for (std::size_t i = 0; i < count; ++i) {
        Random random(seed, count + i);
        const std::vector<float> drawn = linkage.start(problem_->shape(), problem.prior_, random);
        learners_.emplace_back(*problem_, linkage, chosen, i,
                               view(start).empty() ? drawn : view(start), seed);
        job.checkpoint();
      }
    });
  }

  void learn(const Array<float>& rates, int threads, const py::handle& progress) {
    run_job(threads, progress, [&](Job& job) { networks::learn(learners_, view(rates), job); });
  }

  py::array_t<float> held_out(const Array<std::uint32_t>& rows, int threads) {
    const std::size_t count = view(rows).size(), outputs = problem_->shape().outputs;
    std::vector<float> raw(count * outputs);
    run_job(threads, {}, [&](Job& job) {
      parallel_for(job, learners_.size(), [&](std::size_t i, int) {
        learners_[i].answer_held_out(view(rows), learners_.size(), raw.data(), job);
      });
    });
    return to_array(std::move(raw), {count, outputs});
  }

  py::array_t<float> weights() { return stacked(&networks::Learner::weights); }
  py::array_t<float> parameters() { return stacked(&networks::Learner::parameters); }

  py::array_t<float> pruned(float blanking) {
    const py::array_t<float> all = weights();
    const std::span given(all.data(), static_cast<std::size_t>(all.size()));
    std::vector<float> kept =
        run_job(1, {}, [&](Job& job) { return networks::pruned(*problem_, given, blanking, job); });
    const std::size_t size = problem_->shape().size(), count = kept.size() / size;
    return to_array(std::move(kept), {count, size});
  }

 private:
  template <class Member>
  py::array_t<float> stacked(Member member) {
    std::vector<float> all;
    for (networks::Learner& learner : learners_) {
      const networks::Floats& own = (learner.*member)();
      all.insert(all.end(), own.begin(), own.end());
    }
    const std::vector shape{learners_.size(), all.size() / learners_.size()};
    return to_array(std::move(all), shape);
  }

  const networks::Problem* problem_;
  std::vector<networks::Learner> learners_;
};

void bind(py::module_& module) {
  py::class_<networks::Predictor>(module, "Predictor")
      .def(py::init(&read_predictor))
      .def("apply", &apply)
      .def("lone_keys", &lone_keys);
  module.def("losses", &losses);
  module.def("slopes", &slopes);
  module.def("fit_blend", &fit_blend);
  py::class_<Problem>(module, "Problem")
      .def(py::init<const py::handle&, const Array<float>&, const py::handle&, const py::handle&,
                    std::size_t, std::size_t, std::uint64_t, int, const py::handle&>())
      .def("arrays", &Problem::arrays)
      .def("factors", &Problem::factors)
      .def("linkage", &Problem::linkage);
  py::class_<Trainer>(module, "Trainer")
      .def(py::init<const Problem&, const py::handle&, std::size_t, std::uint64_t,
                    const Array<float>&>(),
           py::keep_alive<1, 2>())
      .def("learn", &Trainer::learn)
      .def("held_out", &Trainer::held_out)
      .def("weights", &Trainer::weights)
      .def("pruned", &Trainer::pruned)
      .def("parameters", &Trainer::parameters);
}

const Area area("networks", &bind);

}  // namespace
}  // namespace hedgerow::bindings
