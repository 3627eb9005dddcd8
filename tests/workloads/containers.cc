// Templates, lambdas and deep inlining, as material for comparing names with other tools'.
#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  std::vector<std::string> words(argv, argv + argc);
  std::ranges::stable_sort(words,
                           [](const auto& left, const auto& right) { return left.size() < right.size(); });
  std::map<std::string, std::deque<size_t>> places;
  for (size_t i = 0; i < words.size(); ++i) places[words[i]].push_front(i);
  for (auto& [word, list] : places) std::ranges::sort(list);
  return static_cast<int>(places.size());
}
