/* A repeater in C for fields with routing.protocol = "none": it sends each packet that it hears
 * once more, after a random wait. docs/frames.md has the byte layout. */
#include <motefield.h>
#include <string.h>

enum { DIRECT = 0x40, HEADER = 3, KEY = 4, LEAST = HEADER + 10, REMEMBERED = 16, SPREAD_US = 3000000 };

static const mf_port *port;
static uint16_t id;
static uint32_t random_state;
static uint8_t seen[REMEMBERED][KEY];
static unsigned next_seen;
static uint8_t waiting[255];
static size_t waiting_size; /* 0 while idle */

static int is_new(const uint8_t *key)
{
    for (int i = 0; i < REMEMBERED; i++)
        if (memcmp(seen[i], key, KEY) == 0)
            return 0;
    memcpy(seen[next_seen++ % REMEMBERED], key, KEY);
    return 1;
}

void mf_boot(int64_t now, const mf_port *given, const mf_config *config)
{
    (void)now;
    port = given;
    id = config->id;
    random_state = config->seed;
}

void mf_on_frame(int64_t now, const uint8_t *frame, size_t size, int32_t level)
{
    (void)level;
    if (size < LEAST || size > sizeof waiting || frame[0] != DIRECT || !is_new(frame + HEADER))
        return;
    if (waiting_size) {
        port->drop(frame + HEADER, size - HEADER, "queue_full");
        return;
    }
    memcpy(waiting, frame, size);
    waiting[1] = (uint8_t)(id >> 8);
    waiting[2] = (uint8_t)id;
    waiting[HEADER + KEY] = waiting[HEADER + KEY + 1] = 0xFF; /* we keep no track of its age */
    waiting_size = size;
    random_state = random_state * 1664525u + 1013904223u;
    port->set_alarm(0, now + (random_state >> 8) % SPREAD_US);
}

void mf_on_alarm(int64_t now, int alarm)
{
    (void)alarm;
    port->send(waiting, waiting_size, now);
}

void mf_on_sent(int64_t now, const char *outcome)
{
    (void)now;
    port->drop(waiting + HEADER, waiting_size - HEADER, strcmp(outcome, "sent") ? outcome : "unheard");
    waiting_size = 0;
}

void mf_held(void)
{
    if (waiting_size)
        port->hold(waiting + HEADER, waiting_size - HEADER);
}
