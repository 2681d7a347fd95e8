// The loader binds a name to the first library that exports it, which is the stand-in for all that it wraps. That is
// wrong for a variable of such a name, as hand-made loaders of the driver have, and for a weak reference to a function
// that the driver lacks. Those are bound again here, as they would be without the stand-in.
// A library that is loaded with RTLD_DEEPBIND has the opposite fault: its calls to the driver would go unseen.
#include "standin.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined __x86_64__
enum { COPIES = R_X86_64_COPY, CALLS = R_X86_64_JUMP_SLOT, POINTS = R_X86_64_GLOB_DAT };
#elif defined __aarch64__
enum { COPIES = R_AARCH64_COPY, CALLS = R_AARCH64_JUMP_SLOT, POINTS = R_AARCH64_GLOB_DAT };
#else
enum { COPIES = R_ARM_COPY, CALLS = R_ARM_JUMP_SLOT, POINTS = R_ARM_GLOB_DAT };
#endif

#ifdef __LP64__
typedef Elf64_Rela relocation;
enum { RELOCATIONS = DT_RELA, RELOCATIONS_SIZE = DT_RELASZ, RELATIVE_COUNT = DT_RELACOUNT, SYMBOL_SHIFT = 32 };
#else
typedef Elf32_Rel relocation;
enum { RELOCATIONS = DT_REL, RELOCATIONS_SIZE = DT_RELSZ, RELATIVE_COUNT = DT_RELCOUNT, SYMBOL_SHIFT = 8 };
#endif

// The linker defines these.
extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _etext[] __attribute__((visibility("hidden")));

static int is_our_code(word address) { return address - (word)__ehdr_start < (word)(_etext - __ehdr_start); }

struct slot {
  word address;
  int protection;  // of its page
};

static int find_protection(struct dl_phdr_info* object, size_t size, void* wanted) {
  struct slot* slot = wanted;
  word page = sysconf(_SC_PAGESIZE);
  for (const ElfW(Phdr)* p = object->dlpi_phdr; p < object->dlpi_phdr + object->dlpi_phnum; p++) {
    word start = object->dlpi_addr + p->p_vaddr, end = start + p->p_memsz;
    if (slot->address < start || slot->address >= end) continue;
    if (p->p_type == PT_LOAD && !(p->p_flags & PF_W))
      slot->protection = PROT_READ | (p->p_flags & PF_X ? PROT_EXEC : 0);
    // The loader protects only whole pages.
    if (p->p_type == PT_GNU_RELRO && slot->address < end / page * page) slot->protection = PROT_READ;
  }
  return 0;
}

static void overwrite(word address, const void* value, size_t size) {
  struct slot slot = {address, PROT_READ | PROT_WRITE};
  dl_iterate_phdr(find_protection, &slot);
  word offset = address % sysconf(_SC_PAGESIZE);
  if (mprotect((void*)(address - offset), offset + size, slot.protection | PROT_WRITE)) return;
  memcpy((void*)address, value, size);
  mprotect((void*)(address - offset), offset + size, slot.protection);
}

static void* definition_behind_us(const char* name, const void* user) {
  void* address = libc_dlsym()(RTLD_NEXT, name);
  if (!address) address = find_near(user, name);
  dlerror();
  return address;
}

static RARE void rebind(word slot, const ElfW(Sym)* symbol, const char* name, int is_copy) {
  enum { SHORTEST_FUNCTION = 4 };
  struct shelter shelter = take_shelter();
  void* theirs = definition_behind_us(name, (const void*)slot);
  const void* ours = find_own(name);
  if (!is_copy && (!theirs || ELF32_ST_TYPE(symbol->st_info) == STT_OBJECT)) overwrite(slot, &theirs, sizeof theirs);
  // The program's own copy of a library's variable was filled from our code, unless it has been set since.
  size_t copied = symbol->st_size < SHORTEST_FUNCTION ? symbol->st_size : SHORTEST_FUNCTION;
  if (is_copy && theirs && !memcmp((const void*)slot, ours, copied)) overwrite(slot, theirs, symbol->st_size);
  leave_shelter(shelter);
}

static int leads_to_driver(const char* name) {
  return entry_named(name) >= 0 || (name[0] == 'd' && name[1] == 'l' && !strcmp(name, "dlsym"));
}

// For any other library, this is what the loader does anyway.
static RARE void bind_globally(word slot, const char* name) {
  struct shelter shelter = take_shelter();
  void* first = libc_dlsym()(RTLD_DEFAULT, name);
  if (first && *(void**)slot != first) overwrite(slot, &first, sizeof first);
  leave_shelter(shelter);
}

static void check_bindings(const struct link_map* object, const relocation* all, size_t from, size_t size) {
  const ElfW(Sym)* symbols = table_of(object, DT_SYMTAB);
  const char* names = table_of(object, DT_STRTAB);
  for (size_t i = from; all && i < size / sizeof *all; i++) {
    const ElfW(Sym)* symbol = &symbols[all[i].r_info >> SYMBOL_SHIFT];
    word type = all[i].r_info & (((word)1 << SYMBOL_SHIFT) - 1);
    word slot = object->l_addr + all[i].r_offset;
    const char* name = names + symbol->st_name;
    int is_imported = symbol->st_shndx == SHN_UNDEF;
    int may_be_absent = is_imported && ELF32_ST_BIND(symbol->st_info) == STB_WEAK;
    if (slot % sizeof(word) && type != COPIES) continue;
    if (type == COPIES) {
      if (find_own(name)) rebind(slot, symbol, name, 1);
    } else if (ELF32_ST_TYPE(symbol->st_info) == STT_OBJECT || (may_be_absent && type != CALLS)) {
      if (is_our_code(*(const word*)slot)) rebind(slot, symbol, name, 0);
    } else if ((type == CALLS || type == POINTS) && is_imported && object->l_prev && leads_to_driver(name)) {
      bind_globally(slot, name);
    }
  }
}

// Each library and program calls this hook for profilers, if there is one, before any constructor of its own.
EXPORT void __gmon_start__(void) {
  word caller = (word)__builtin_return_address(0);
  const struct link_map* nearest = NULL;
  for (const struct link_map* object = _r_debug.r_map; object; object = object->l_next)
    if (object->l_addr <= caller && (!nearest || object->l_addr > nearest->l_addr)) nearest = object;
  if (!nearest || nearest->l_ld == _DYNAMIC) return;
  check_bindings(
      nearest, table_of(nearest, RELOCATIONS), value_of(nearest, RELATIVE_COUNT), value_of(nearest, RELOCATIONS_SIZE));
  check_bindings(nearest, table_of(nearest, DT_JMPREL), 0, value_of(nearest, DT_PLTRELSZ));
}

// AddressSanitizer would refuse to start behind a preloaded library. A program that has this function itself is told
// so by ASAN_OPTIONS, which a launch script may replace.
EXPORT const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }
