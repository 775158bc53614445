// Runs every check under each instruction set that the processor has, and prints the sets. It needs
// no Python, so it runs under an emulator.
#include <iostream>
#include <string>

#include "checks.hpp"
#include "kernels/dispatch.hpp"

int main() {
  using namespace hedgerow;
  bool same = true;
  std::string names;
  for (const auto* set : kernels::supported()) {
    kernels::activate(set->name);
    same &= checks::walks_agree(*set);
    same &= checks::products_agree(*set);
    same &= checks::runs_agree(*set);
    same &= checks::trees_agree();
    names.append(names.empty() ? "" : " ").append(set->name);
  }
  std::cout << names << '\n';
  return same ? 0 : 1;
}
