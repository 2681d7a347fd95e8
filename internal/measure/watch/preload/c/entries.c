// Turns the list in entries.h into wrappers, and a table that describes them.
#include "standin.h"

// jetlag looks for this in a prebuilt copy.
EXPORT const char jetlag_standin_version[] = SOURCE_VERSION;

enum {
#define ENTRY(name, ...) ID_##name,
#include "entries.h"
  ENTRY_COUNT
};
_Static_assert((int)ENTRY_COUNT <= MOST_ENTRIES, "each entry needs a place for its targets");
const int entry_count = ENTRY_COUNT;

// A wrapper takes exactly its function's arguments, so that it never touches the caller's stack.
#define LIST1(type) type a1
#define LIST2(type) LIST1(type), type a2
#define LIST3(type) LIST2(type), type a3
#define LIST4(type) LIST3(type), type a4
#define LIST5(type) LIST4(type), type a5
#define LIST6(type) LIST5(type), type a6
#define LIST7(type) LIST6(type), type a7
#define LIST8(type) LIST7(type), type a8
#define LIST9(type) LIST8(type), type a9
#define LIST10(type) LIST9(type), type a10
#define LIST11(type) LIST10(type), type a11
#define LIST0(type) NONE_##type
#define NONE_word void
#define NONE_ 0
#define NONE_passed
#define passed

#define ELEVEN(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, ...) a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11
#define PADDED(...) ELEVEN(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)

static STRAIGHT __attribute__((noinline)) int gather(int wrapper, LIST11(word)) {
  const word a[] = {0, LIST11()};
  return intercept(wrapper, a);
}

// A dormant wrapper jumps to its target, unless the call tells something that a later recorder needs.
#define FIRST(first, ...) first
#define PASS_BY(wrapper, n, kind)                                                              \
  if (((int)kind < NEW_STREAM || (int)kind == SWITCH_CONTEXT) && may_pass_by() && LOAD(targets[wrapper])) \
  return ((int (*)(LIST##n(word)))targets[wrapper])(LIST##n(passed))

// Launches are most of a frame's calls. Each gets a copy of the path, in which its entry is a constant.
#define ENTRY(name, n, ...)                                                                    \
  static STRAIGHT RARE int waking_##name(LIST##n(word)) {                                      \
    if (ID_##name > ID_cuLaunchKernelEx_ptsz) return gather(2 * ID_##name, PADDED(LIST##n())); \
    return intercept(2 * ID_##name, (const word[]){0, PADDED(LIST##n())});                     \
  }                                                                                            \
  static int linked_##name(LIST##n(word)) {                                                    \
    PASS_BY(2 * ID_##name, n, FIRST(__VA_ARGS__, 0));                                          \
    return waking_##name(LIST##n(passed));                                                        \
  }                                                                                            \
  static int spare_##name(LIST##n(word)) {                                                     \
    PASS_BY(2 * ID_##name + 1, n, FIRST(__VA_ARGS__, 0));                                      \
    return gather(2 * ID_##name + 1, PADDED(LIST##n()));                                       \
  }                                                                                            \
  EXPORT int name(LIST##n(word)) __attribute__((alias("linked_" #name)));
#include "entries.h"

const struct entry entries[] = {
#define ENTRY(name, n, ...) {#name, {(function)(void*)linked_##name, (function)(void*)spare_##name}, __VA_ARGS__},
#include "entries.h"
};
