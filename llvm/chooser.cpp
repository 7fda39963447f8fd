// The installed `libtessel.so`. It asks its host for LLVM's version, and stands in for `libtessel-VERSION.so`, which
// lies beside it. So one flag serves every compiler, and a compiler without a plugin is told so, and does not crash.

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern "C" __attribute__((weak)) void LLVMGetVersion(unsigned *Major, unsigned *Minor, unsigned *Patch);

// The start of `llvm::PassPluginLibraryInfo`, whose length varies. Because of the destructor, C++ makes the real plugin
// write its result straight into the host's variable.
struct Info {
  unsigned ApiVersion = 0;
  const void *Name = nullptr, *Version = nullptr, *Register = nullptr;
  ~Info() {}
};

static Info (*Entry)();
static char Failure[2 * PATH_MAX];

// At once, since the real plugin may have to add its options before the host asks for it.
__attribute__((constructor)) static void load() {
  unsigned Major = 0, Minor, Patch;
  if (LLVMGetVersion)
    LLVMGetVersion(&Major, &Minor, &Patch);
  if (Major < TESSEL_OLDEST || Major > TESSEL_NEWEST) {
    snprintf(Failure, sizeof Failure, "the compiler uses %s LLVM than Tessel supports, which is %d to %d",
             Major < TESSEL_OLDEST ? "an older" : "a newer", TESSEL_OLDEST, TESSEL_NEWEST);
    return;
  }
  Dl_info Own;
  char Directory[PATH_MAX] = ".", Path[PATH_MAX + 32];
  if (dladdr(Failure, &Own) && realpath(Own.dli_fname, Directory))
    *strrchr(Directory, '/') = '\0';
  snprintf(Path, sizeof Path, "%s/libtessel-%u.so", Directory, Major);
  if (void *Plugin = dlopen(Path, RTLD_NOW))
    Entry = reinterpret_cast<Info (*)()>(dlsym(Plugin, "llvmGetPassPluginInfo"));
  if (!Entry)
    snprintf(Failure, sizeof Failure,
             "the compiler uses LLVM %u, and there is no plugin for it (%s): run `make install LLVM=%u` in Tessel's "
             "source",
             Major, dlerror(), Major);
}

extern "C" Info llvmGetPassPluginInfo() {
  if (Entry)
    return Entry();
  // The host goes on to reject a plugin of API version 0.
  fprintf(stderr, "tessel: error: %s\n", Failure);
  return {};
}
