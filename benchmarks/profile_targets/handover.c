/* Two threads take turns, so that every context switch delays the program. The arguments are the
   count of rounds, and the turns of a loop in each; by default, those that make 10,000 switches a
   second. It prints its time, its end and those turns. */

#include "parts.h"

static sem_t asked, answered;

static long turns;

__attribute__((noipa)) static void work(void) { TURN(turns); }

static void* serve(void* none) {
  for (long item = 0; item < items; ++item) sem_wait(&asked), work(), sem_post(&answered);
  return none;
}

int main(int count, char** words) {
  turns = 1000000;
  double start = now();
  work();
  turns = count > 2 ? atol(words[2]) : (long)(1000000 * 95e-6 / (now() - start));
  start = begin(count, words);
  pthread_t server;
  sem_init(&asked, 0, 0), sem_init(&answered, 0, 0);
  pthread_create(&server, NULL, serve, NULL);
  for (long item = 0; item < items; ++item) work(), sem_post(&asked), sem_wait(&answered);
  pthread_join(server, NULL);
  printf("%f %f %ld\n", now() - start, now(), turns);
}
