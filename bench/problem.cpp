#include "bench/problem.h"

#include <algorithm>

#include "autograd/ops/elementwise.h"
#include "bench/clock.h"
#include "engine/step_graph.h"
#include "io/safetensors.h"

namespace weir::bench {
namespace {

/// A GPU's graph holds a round for each copy, which must stay quick to capture.
constexpr Index kMostCopies = 512;

/// One copy of a problem on a device.
class Placed {
 public:
  Placed(const Problem& problem, Placement placement)
      : parameters_(placement.stream, placement.precision, RandomKey(0)),
        forward_(problem.place(parameters_, placement)),
        origin_(Tensor::zeros(placement.stream, {1})) {
    parameters_.allocate();
    for (const auto& [name, value] : problem.inputs) {
      const auto parameter = std::ranges::find(parameters_.all(), name, &Parameter::name);
      if (parameter == parameters_.all().end()) {
        inputs_[name] = copy_on(placement.stream, value);
      } else {
        parameter->value.upload(values_of(value));
      }
    }
    for (const Tensor& gradient : problem.upstream) upstream_.push_back(copy_on(placement.stream, gradient));
  }

  Tensors run() {
    Tensors results;
    const std::vector<Tensor> outputs = upstream_.empty() ? forward_(inputs_) : differentiate(results);
    for (std::size_t i = 0; i < outputs.size(); ++i) results[join("out", i)] = outputs[i];
    return results;
  }

 private:
  /// As within a training step, weights are packed anew and their gradients are added to, while an input
  /// comes from an earlier op and its gradient is written.
  std::vector<Tensor> differentiate(Tensors& gradients) {
    Tape tape;
    parameters_.values_changed();
    parameters_.watch(tape);
    for (const Parameter& parameter : parameters_.all())
      gradients["grad_" + parameter.name] = parameter.gradient;
    tape.watch(origin_, origin_);
    for (auto& [name, input] : inputs_) {
      record({origin_}, {&input},
             [&gradient = gradients["grad_" + name]](Backward& pass) { gradient = pass.output(); });
    }
    std::vector<Tensor> outputs = forward_(inputs_);
    Tensor loss = origin_;
    record(outputs, {&loss}, [this](Backward& pass) {
      for (std::size_t i = 0; i < upstream_.size(); ++i) {
        // Of several outputs, one may feed another, whose backward would add to its gradient.
        if (upstream_.size() == 1 && pass.try_to_hand_over(i, upstream_[i])) continue;
        const Tensor gradient = pass.destination(i).gradient;
        assign(gradient, upstream_[i].view(gradient.shape()));
      }
    });
    tape.backward(loss);
    return outputs;
  }

  Parameters parameters_;
  Problem::Forward forward_;
  Tensor origin_;  // stands for whatever made the inputs
  Tensors inputs_;
  std::vector<Tensor> upstream_;
};

/// Checks a round as it will be timed, which on a GPU is as a replay. Gives its seconds if `timed`.
double try_out(const Round& round, const Problem& problem, const Tensors& expected, Placement placement,
               bool timed) {
  Results results;
  const std::function<void()> keep = [&] {
    results = nullptr;  // frees the last ones first, since a capture has only the first run's memory
    results = round();
  };
  StepGraph graph(placement.stream, keep);
  const std::function<void()> run = problem.replayable ? [&] { graph.run(); } : keep;
  for (int i = 0; i < (placement.stream.is_cpu() ? 1 : 2); ++i) {
    run();
    require_near(results(), expected, placement.precision);
  }
  return timed ? best_seconds(placement.stream, run, 5) : 0;
}

Index copies_of(const Problem& problem, const Options& options) {
  Index bytes = 0;
  for (const auto& [name, input] : problem.inputs) bytes += 4 * input.count();
  for (const Tensor& gradient : problem.upstream) bytes += 4 * gradient.count();
  if (bytes == 0) return 1;
  return std::clamp<Index>(ceil_div(options.rotated_bytes, bytes), 1, options.tiny ? 2 : kMostCopies);
}

/// On a GPU all the copies go into one graph, so that launching it hardly counts.
Job rotation(const std::vector<Round>& rounds, const Problem& problem, Stream stream) {
  Job job{.cost = problem.cost, .copies = std::ssize(rounds)};
  if (stream.is_cpu() || !problem.replayable) {
    job.run = [rounds, turn = std::size_t{0}]() mutable { rounds[turn++ % rounds.size()](); };
    return job;
  }
  const auto graph = std::make_shared<StepGraph>(stream, [rounds] {
    for (const Round& round : rounds) round();
  });
  job.run = [graph] { graph->run(); };
  job.rounds = job.copies;
  for (int i = 0; i < 2; ++i) job.run();
  return job;
}

}  // namespace

Tensor random_tensor(std::string_view name, const Shape& shape, float scale) {
  Tensor made = Tensor::empty(Stream(), shape);
  const Span<float> values = made.span();
  const RandomKey key = RandomKey(0).fork(name);
  parallel_for(values.size, grain_for(1), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) values[i] = scale * (2 * key.uniform(i) - 1);
  });
  return made;
}

Tensors take(const Tensors& results) {
  Tensors taken;
  for (const auto& [name, result] : results) {
    require(!!result, "there is no ", name);
    taken[name] = Tensor::from(Stream(), result.shape(), result.to_vector());
    result.set_zero();
  }
  return taken;
}

Round our_round(const Problem& problem, Placement placement) {
  return [placed = std::make_shared<Placed>(problem, placement)]() -> Results {
    return [results = placed->run()] { return take(results); };
  };
}

std::vector<Library>& Library::all() {
  static std::vector<Library> libraries;
  return libraries;
}

bool Library::add(const Library& library) {
  all().push_back(library);
  return true;
}

Job fastest_job(const std::vector<Form>& forms, const Problem& problem, const Tensors& expected,
                Placement placement, const Options& options) {
  const Form* fastest = nullptr;
  double least = 0;
  std::vector<Round> rounds;
  std::string skipped;
  std::string first_reason;
  for (const Form& form : forms) {
    try {
      const Round round = form.prepare();
      const double seconds = try_out(round, problem, expected, placement, forms.size() > 1);
      if (fastest != nullptr && seconds >= least) continue;
      fastest = &form;
      least = seconds;
      rounds = {round};
    } catch (const std::exception& error) {
      if (skipped.empty()) first_reason = error.what();
      skipped += join(skipped.empty() ? "; skipped " : ", ", form.name);
    }
  }
  require(fastest != nullptr, first_reason);
  while (std::ssize(rounds) < copies_of(problem, options)) rounds.push_back(fastest->prepare());
  Job job = rotation(rounds, problem, placement.stream);
  job.note = fastest->name + (skipped.empty() ? "" : join(skipped, " (", first_reason, ")"));
  return job;
}

void write_problem(const std::filesystem::path& path, const Problem& problem, const Tensors& expected) {
  Tensors all = problem.inputs;
  all.insert(problem.constants.begin(), problem.constants.end());
  for (std::size_t i = 0; i < problem.upstream.size(); ++i) all[join("upstream", i)] = problem.upstream[i];
  for (const char* name : {"out0", "grad_x"}) {
    if (expected.contains(name)) all[name] = expected.at(name);
  }
  io::Metadata metadata;
  if (const Edges* edges = problem.edges.get()) {
    all["sources"] = as_floats(edges->sources);
    all["targets"] = as_floats(edges->targets);
    metadata = {{"graphs", to_text(edges->graphs)}, {"real", to_text(edges->real)}};
  }
  std::vector<io::NamedTensor> tensors;
  for (const auto& [name, tensor] : all) tensors.push_back({name, tensor.shape(), values_of(tensor)});
  io::write_safetensors(path, tensors, metadata);
}

}  // namespace weir::bench
