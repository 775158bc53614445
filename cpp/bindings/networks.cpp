// Training small networks, and their answers.

#include <limits>
#include <map>
#include <string>

#include "bindings/views.hpp"
#include "networks/learner.hpp"
#include "networks/predictor.hpp"
#include "networks/pruning.hpp"
#include "support/parallel.hpp"

namespace hedgerow::bindings {
namespace {

// Fills each array of `Arrays` from the entry of its name, which must have its type.
template <class Arrays>
Arrays read_arrays(const py::dict& given) {
  Arrays arrays;
  Arrays::each(arrays, [&]<class Vector>(const char* name, Vector& array) {
    using Element = typename Vector::value_type;
    networks::require(given.contains(name) && py::isinstance<py::array_t<Element>>(given[name]),
                      name);
    const auto values = py::cast<Array<Element>>(given[name]);
    array.assign(values.data(), values.data() + values.size());
  });
  return arrays;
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
          {real("first_decay"), real("second_decay"), real("epsilon"), real("table_rate"),
           real("scale_rate"), real("table_decay"), real("weight_decay"), real("scale_decay"),
           real("table_lasso"), real("line_lasso")}};
}

// Networks in training, with all that they borrow. Calls must not overlap.
class Trainer {
 public:
  Trainer(const py::dict& features, const py::handle& linkage, const py::handle& inputs,
          const py::handle& rows, const py::handle& loss, const py::handle& settings,
          const Array<float>& starts, std::uint64_t seed, int threads) {
    const auto floats = [&](const py::handle& from, const char* name) {
      return arrays_.keep<float>(from.attr(name));
    };
    const auto whole = [&](const py::handle& from, const char* name) {
      return arrays_.keep<std::int32_t>(from.attr(name));
    };
    networks::require(starts.ndim() == 2, "parameters");
    const auto count = static_cast<std::size_t>(starts.shape(0));
    const auto size = static_cast<std::size_t>(starts.shape(1));
    const networks::Rows known{floats(rows, "targets"), floats(rows, "weights"),
                               whole(rows, "folds"), floats(rows, "late"), floats(rows, "offsets")};
    const networks::Linkage links{whole(linkage, "groups"), whole(linkage, "parents"),
                                  floats(linkage, "gains"), floats(linkage, "slopes")};
    const OwnedInputs table(inputs, known.folds.size());
    auto arrays = read_arrays<networks::FeatureArrays>(features);
    const auto shape = networks::Shape::of(arrays_.keep<std::int32_t>(features["shape"]));
    const networks::Loss kind = read_loss(loss);
    const networks::Settings chosen = read_settings(settings);
    run_job(threads, {}, [&](Job& job) {
      problem_ = std::make_unique<networks::Problem>(std::move(arrays), shape, kind, table.inputs,
                                                     known, count, job);
      for (std::size_t i = 0; i < count; ++i) {
        learners_.emplace_back(*problem_, links, chosen, i, view(starts).subspan(i * size, size),
                               seed);
      }
    });
  }

  void learn(const Array<float>& rates, int threads, const py::handle& progress) {
    run_job(threads, progress, [&](Job& job) { networks::learn(learners_, view(rates), job); });
  }

  py::array_t<float> held_out(const Array<std::uint32_t>& rows, int threads) {
    const std::size_t count = view(rows).size(), outputs = problem_->shape().outputs;
    std::vector<float> raw(count * outputs, std::numeric_limits<float>::quiet_NaN());
    run_job(threads, {}, [&](Job& job) {
      parallel_for(job, learners_.size(), [&](std::size_t i, int) {
        learners_[i].answer_held_out(view(rows), raw.data(), job);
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

  Keeper arrays_;
  std::unique_ptr<networks::Problem> problem_;
  std::vector<networks::Learner> learners_;
};

void bind(py::module_& module) {
  py::class_<networks::Predictor>(module, "Predictor")
      .def(py::init([](const py::dict& arrays) {
        return networks::Predictor(read_arrays<networks::Arrays>(arrays));
      }))
      .def("apply", &apply);
  py::class_<Trainer>(module, "Trainer")
      .def(
          py::init<const py::dict&, const py::handle&, const py::handle&, const py::handle&,
                   const py::handle&, const py::handle&, const Array<float>&, std::uint64_t, int>())
      .def("learn", &Trainer::learn)
      .def("held_out", &Trainer::held_out)
      .def("weights", &Trainer::weights)
      .def("pruned", &Trainer::pruned)
      .def("parameters", &Trainer::parameters);
}

const Area area("networks", &bind);

}  // namespace
}  // namespace hedgerow::bindings
