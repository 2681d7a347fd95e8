// Finds the function that a wrapper of the C library hides. dlsym will not do: it may call malloc, which may be
// what called the wrapper, and it takes a lock and changes what dlerror says.
#include "standin.h"

#include <dlfcn.h>
#include <link.h>

enum { VERSION_HIDDEN = 0x8000 };

struct symbols {
  const ElfW(Sym)* table;
  const char* names;
  const ElfW(Half)* versions;
  const uint32_t *gnu_hash, *hash;
};

word value_of(const struct link_map* object, int tag) {
  for (const ElfW(Dyn)* d = object->l_ld; d && d->d_tag != DT_NULL; d++)
    if (d->d_tag == tag) return d->d_un.d_val;
  return 0;
}

// The loader relocates these addresses only where it can write.
const void* table_of(const struct link_map* object, int tag) {
  word address = value_of(object, tag);
  return (const void*)(address && address < object->l_addr ? address + object->l_addr : address);
}

static struct symbols symbols_of(const struct link_map* object) {
  return (struct symbols){
      .table = table_of(object, DT_SYMTAB),
      .names = table_of(object, DT_STRTAB),
      .versions = table_of(object, DT_VERSYM),
      .gnu_hash = table_of(object, DT_GNU_HASH),
      .hash = table_of(object, DT_HASH),
  };
}

// It avoids strcmp, which a sanitizer may have wrapped and not yet set up.
static int defines(const struct symbols* s, uint32_t index, const char* name) {
  if (s->table[index].st_shndx == SHN_UNDEF || (s->versions && s->versions[index] & VERSION_HIDDEN)) return 0;
  const char* its = s->names + s->table[index].st_name;
  while (*name && *name == *its) name++, its++;
  return *name == *its;
}

static const ElfW(Sym)* by_gnu_hash(const struct symbols* s, const char* name) {
  uint32_t hash = 5381;
  for (const char* c = name; *c; c++) hash = hash * 33 + (unsigned char)*c;
  uint32_t bucket_count = s->gnu_hash[0], first_hashed = s->gnu_hash[1], filter_words = s->gnu_hash[2];
  const uint32_t* buckets = s->gnu_hash + 4 + filter_words * (sizeof(word) / 4);
  const uint32_t* chains = buckets + bucket_count;
  for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i; i++) {
    if (defines(s, i, name)) return &s->table[i];
    if (chains[i - first_hashed] & 1) break;
  }
  return NULL;
}

static const ElfW(Sym)* symbol_in(const struct link_map* object, const char* name) {
  struct symbols s = symbols_of(object);
  if (s.gnu_hash) return by_gnu_hash(&s, name);
  for (uint32_t i = 0; s.hash && i < s.hash[1]; i++)
    if (defines(&s, i, name)) return &s.table[i];
  return NULL;
}

int has_symbol(const struct dl_phdr_info* loaded, const char* name) {
  struct link_map object = {.l_addr = loaded->dlpi_addr};
  for (const ElfW(Phdr)* p = loaded->dlpi_phdr; p < loaded->dlpi_phdr + loaded->dlpi_phnum; p++)
    if (p->p_type == PT_DYNAMIC) object.l_ld = (ElfW(Dyn)*)(loaded->dlpi_addr + p->p_vaddr);
  return symbol_in(&object, name) != NULL;
}

const struct link_map* own_object(void) {
  const struct link_map* object = _r_debug.r_map;
  while (object && object->l_ld != _DYNAMIC) object = object->l_next;
  return object;
}

void* find_own(const char* name) {
  const struct link_map* object = own_object();
  const ElfW(Sym)* symbol = object ? symbol_in(object, name) : NULL;
  return symbol ? (void*)(object->l_addr + symbol->st_value) : NULL;
}

// A search for a function of the C library ends among the libraries that were loaded at the start, which never change.
RARE void* find_next(const char* name) {
  const struct link_map* object = own_object();
  while (object && (object = object->l_next)) {
    const ElfW(Sym)* symbol = symbol_in(object, name);
    if (!symbol || ELF32_ST_TYPE(symbol->st_info) == STT_OBJECT) continue;
    if (ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC) return libc_dlsym()(RTLD_NEXT, name);
    return (void*)(object->l_addr + symbol->st_value);
  }
  return NULL;
}
