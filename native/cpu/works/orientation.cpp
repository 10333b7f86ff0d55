// The tuned version of src/analyses/orientation/matching/match.ts. Its "frames" are lists of spots.
#include "orientation/refine.h"
#include "orientation/rough.h"

namespace sk::orientation {
namespace {

struct Matching {
  using Value = float;

  explicit Matching(WorkSetup &setup)
      : setting(setup), refiner(setting, size_t(setup.array("reflectionStarts").back())) {
    require(setup.rows * setup.cols == 8 + 4 * kMostSpots && !setting.thresholds.empty(),
            "a pattern is laid out otherwise");
    for (size_t i = 1; i < setup.array("reflectionStarts").size(); i++) phases.emplace_back(setup, i - 1);
    rough.resize(phases.size());
  }

  void operator()(const float *values, size_t, std::vector<float> &results) {
    pattern.read(values, setting);
    float weights[kMostSpots];
    std::copy_n(pattern.weight, pattern.count, weights);
    const auto write = [&](const Answer &answer, float isSecond) {
      float explained = 0, total = 0;
      for (size_t i = 0; i < pattern.count; i++) total += weights[i], explained += answer.spots[i] ? weights[i] : 0;
      results.insert(results.end(), answer.matrix.begin(), answer.matrix.end());
      results.insert(results.end(), {float(answer.crystal), answer.score, answer.evidence, float(answer.spots.count()),
                                     explained / total, answer.tiltError, isSecond});
    };
    for (const float isSecond : {0.f, 1.f}) {
      findAnswers();
      if (answers.empty()) return;
      if (isSecond) return write(answers[0], 1);
      for (const Answer &answer : answers) write(answer, 0);
      if (!setting.seeksSecond || pattern.count - answers[0].spots.count() < 3) return;
      for (size_t i = 0; i < pattern.count; i++)
        if (answers[0].spots[i]) pattern.weight[i] = 0;
    }
  }

 private:
  void findAnswers() {
    all.clear(), answers.clear();
    findRough(pattern, phases, setting, rough);
    for (size_t crystal = 0; crystal < phases.size(); crystal++)
      for (const Rough &start : rough[crystal]) refineFrom(start.matrix, crystal);
    float best = -INFINITY;
    for (const Answer &answer : all) best = std::max(best, answer.score);
    for (size_t i = 0, first = all.size(); i < first; i++)
      if (all[i].spots.any() && all[i].spots.count() < size_t(setting.fewSpots) &&
          all[i].score >= best - setting.rollingScore)
        roll(all[i]);
    std::stable_sort(all.begin(), all.end(), [](const Answer &a, const Answer &b) { return a.score > b.score; });
    for (const Answer &answer : all) {
      const auto isSame = [&](const Answer &other) {
        return other.crystal == answer.crystal &&
               phases[other.crystal].areWithin(other.matrix, answer.matrix, setting.sameAnswer);
      };
      if (answers.size() < size_t(setting.kept) && std::none_of(answers.begin(), answers.end(), isSame))
        answers.push_back(answer);
    }
  }

  // The answer is copied, since `all` grows.
  void roll(const Answer answer) {
    size_t brightest = pattern.count;
    for (size_t i = 0; i < pattern.count; i++)
      if (answer.spots[i] && (brightest == pattern.count || pattern.intensity[i] > pattern.intensity[brightest]))
        brightest = i;
    for (float turns = -setting.rolls; turns <= setting.rolls; turns++) {
      const float angle = turns * setting.roll / pattern.radius[brightest];
      if (turns != 0)
        refineFrom(turnBy(angle * pattern.x[brightest], angle * pattern.y[brightest], 0) * answer.start,
                   answer.crystal);
    }
  }

  void refineFrom(const Matrix &start, size_t crystal) {
    Answer answer{start, start, crystal, 0, 0, 0, {}};
    if (refiner.refine(answer, pattern, phases[crystal]) && std::isfinite(answer.score)) all.push_back(answer);
  }

  const Setting setting;
  Refiner refiner;
  std::vector<Phase> phases;
  Pattern pattern;
  std::vector<std::vector<Rough>> rough;
  std::vector<Answer> all, answers;
};

const RegisterWork<Matching> registered("orientation");

}  // namespace
}  // namespace sk::orientation
