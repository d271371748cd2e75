/* What the generated programs are made of. Their arguments are a count of items and then, to
   change one step, its name and its speed. */
#pragma once

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_COZ
#include <coz.h>
#else
#define COZ_PROGRESS
#endif

static long items;
static const char* changed_step = "";
static double changed_speed = 1;
static volatile unsigned long sink;
static atomic_int is_done;

static inline double time_of(const char* step, double microseconds) {
  return strcmp(step, changed_step) == 0 ? microseconds / changed_speed : microseconds;
}

/* Each turn needs the last one's result, so a thread on the same core hardly slows it. Macros put
   all of a step on one line, which is what Coz names. */
#define TURN(count)                                            \
  unsigned long value = sink;                                  \
  for (long left = (long)(count); left > 0; --left) {          \
    value = (value ^ (value >> 29)) * 6364136223846793005 + 1; \
  }                                                            \
  sink = value

/* By the thread's CPU time, since a shared machine's speed drifts by more than the gains differ. */
#define COMPUTES(step, microseconds)                                                              \
  __attribute__((noipa)) void step(void) {                                                        \
    const double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 1e-6 * time_of(#step, microseconds); \
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end) {                                           \
      TURN(8000);                                                                                 \
    }                                                                                             \
  }

#define SLEEPS(step, microseconds)                                           \
  __attribute__((noipa)) void step(void) {                                   \
    struct timespec time = {0, (long)(1000 * time_of(#step, microseconds))}; \
    nanosleep(&time, NULL);                                                  \
  }

static inline double read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline double now(void) { return read_clock(CLOCK_MONOTONIC); }

static inline double begin(int count, char** words) {
  items = atol(words[1]);
  if (count > 3) changed_step = words[2], changed_speed = atof(words[3]);
  prctl(PR_SET_TIMERSLACK, 1);
  return now();
}

static inline void use_cores(int count) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && count-- <= 0) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

struct queue {
  int room, held;
  pthread_mutex_t lock;
  pthread_cond_t has_room, has_item;
};

__attribute__((noipa, unused)) static void push(struct queue* queue) {
  pthread_mutex_lock(&queue->lock);
  while (queue->held == queue->room) pthread_cond_wait(&queue->has_room, &queue->lock);
  ++queue->held;
  pthread_mutex_unlock(&queue->lock);
  pthread_cond_signal(&queue->has_item);
}

__attribute__((noipa, unused)) static void pop(struct queue* queue) {
  pthread_mutex_lock(&queue->lock);
  while (queue->held == 0) pthread_cond_wait(&queue->has_item, &queue->lock);
  --queue->held;
  pthread_mutex_unlock(&queue->lock);
  pthread_cond_signal(&queue->has_room);
}

struct ring {
  int room;
  atomic_int held;
};

__attribute__((noipa, unused)) static void spin_push(struct ring* ring) {
  while (ring->held == ring->room) continue;
  ++ring->held;
}

__attribute__((noipa, unused)) static void spin_pop(struct ring* ring) {
  while (ring->held == 0) continue;
  --ring->held;
}

/* Four of these fill a pipe. */
static char block[16384];

__attribute__((noipa, unused)) static void put(int stream, long size) {
  if (write(stream, block, size) != size) exit(1);
}

__attribute__((noipa, unused)) static void get(int stream, long size) {
  for (long got = 0; size > 0; size -= got) {
    if ((got = read(stream, block, size)) <= 0) exit(1);
  }
}

static inline void connect_on_loopback(int ends[2]) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  ends[0] = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr*)&address, size) || listen(listener, 1) ||
      getsockname(listener, (struct sockaddr*)&address, &size) ||
      connect(ends[0], (struct sockaddr*)&address, size)) {
    exit(1);
  }
  ends[1] = accept(listener, NULL, NULL);
}
