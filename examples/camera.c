// A camera at 200 frames a second feeds a detector through a slot that keeps only the newest frame.

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <stddef.h>
#include <time.h>

#include <weir/pipeline.h>

enum { frame_count = 60, frame_bytes = 640 * 480 };

static weir_pipeline* pipeline;
static weir_channel* frames;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static weir_stamp slot;
static int is_full, is_closed;

static void pause_ms(long ms) { nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL); }

/// Returns whether it replaced a frame.
static int put(weir_stamp frame) {
  pthread_mutex_lock(&mutex);
  const int was_full = is_full;
  slot = frame;
  is_full = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return was_full;
}

/// Returns 0 after the last frame.
static int take(weir_stamp* frame) {
  pthread_mutex_lock(&mutex);
  while (!is_full && !is_closed) pthread_cond_wait(&changed, &mutex);
  const int was_full = is_full;
  *frame = slot;
  is_full = 0;
  pthread_mutex_unlock(&mutex);
  return was_full;
}

static void* detect(void* stage) {
  weir_worker* worker = weir_worker_open(stage);
  const weir_port in = weir_worker_input(worker, frames);
  for (weir_stamp frame;;) {
    weir_wait_begin(in);
    const int has_frame = take(&frame);
    weir_wait_end(worker);
    if (!has_frame) break;
    weir_popped(in, 1);

    weir_item_begin(worker);
    weir_device_wait_begin(worker);
    pause_ms(1);
    weir_wait_end(worker);
    weir_item_end(worker, 1);
    weir_arrived(worker, frame);
    weir_media(worker, 0.005);
  }
  weir_worker_close(worker);
  return NULL;
}

int main(int argc, char** argv) {
  const weir_pipeline_options options = {.file = argc > 1 ? argv[1] : NULL, .stall_after = 5};
  pipeline = weir_pipeline_open("camera", &options);
  frames = weir_pipeline_channel(pipeline, "frames", 1);
  weir_pipeline_integer_parameter(pipeline, "frame_bytes", frame_bytes);

  weir_worker* worker = weir_worker_open(weir_pipeline_stage(pipeline, "capture", NULL));
  const weir_port out = weir_worker_output(worker, frames);
  pthread_t detector;
  pthread_create(&detector, NULL, detect, weir_pipeline_stage(pipeline, "detect", NULL));
  for (int frame = 0; frame < frame_count; ++frame) {
    pause_ms(5);  // Outside an item, so it is a wait for input.
    weir_item_begin(worker);
    if (put(weir_stamp_item(worker))) {
      weir_overflowed(out);
      weir_evicted(out, 1);
    }
    weir_pushed(out, 1, frame_bytes);
    weir_item_end(worker, 1);
  }
  weir_worker_close(worker);

  pthread_mutex_lock(&mutex);
  is_closed = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  pthread_join(detector, NULL);
  return weir_pipeline_close(pipeline);
}
