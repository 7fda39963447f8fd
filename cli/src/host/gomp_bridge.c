// The entry points of libomp that Tessel's code calls, on GCC's libgomp. Distributions ship only that one for static
// links. The symbols are weak, so a libomp.a of the user's wins.

typedef void Worker(int *global_thread, int *thread, void *shared);

struct Fork {
  Worker *worker;
  void *shared;
};

void GOMP_parallel(void (*run)(void *), void *data, unsigned threads, unsigned flags);
int omp_get_thread_num(void);

// The size of this thread's next team.
static _Thread_local int requested;

static void run(void *data) {
  const struct Fork *fork = data;
  int thread = omp_get_thread_num();
  fork->worker(&thread, &thread, fork->shared);
}

__attribute__((weak)) int __kmpc_global_thread_num(void *place) { return 0; }

__attribute__((weak)) void __kmpc_push_num_threads(void *place, int caller, int threads) { requested = threads; }

// Tessel's workers take one argument.
__attribute__((weak)) void __kmpc_fork_call(void *place, int count, Worker *worker, ...) {
  if (count != 1)
    __builtin_trap();
  __builtin_va_list arguments;
  __builtin_va_start(arguments, worker);
  struct Fork fork = {worker, __builtin_va_arg(arguments, void *)};
  __builtin_va_end(arguments);
  GOMP_parallel(run, &fork, requested, 0);
}
