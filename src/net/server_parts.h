/* What server.c, which has the connections, shares with request.c, which answers on them. */
#ifndef ERG_NET_SERVER_PARTS_H
#define ERG_NET_SERVER_PARTS_H

#include "net/httpd.h"
#include "net/replies.h"
#include "os/os.h"

typedef struct erg_client erg_client;

typedef struct {
    erg_route route;
    erg_query query;
    bool is_admitted, is_stream;
    uint64_t sequence; /* the first frame that will do */
    erg_reply *reply;  /* under way */
    size_t sent;       /* of that, in a stream */
    int64_t spoke_ns;  /* when the stream last had something to send */
} erg_request;

struct erg_client {
    erg_parameters parameters; /* first, so that it leads to the client */
    erg_server *server;
    struct MHD_Connection *connection;
    intptr_t socket;
    erg_client *next;
    int64_t since_ns; /* when it connected, or its last reply ended */
    bool is_suspended, is_hung_up;
    erg_request request;
};

struct erg_server {
    erg_server_options options;
    const erg_httpd *httpd;
    struct MHD_Daemon *daemon;
    erg_feed *feed;
    bool checks_host;

    /* The owner's thread's. */
    const erg_frame *original; /* whose texts the scene's frame borrows */
    erg_frame_pool pool;
    erg_host_io next_io;
    int64_t roused_ns;

    uv_mutex_t lock; /* for all that follows, and the clients; nothing waits under it */
    erg_scene scene;
    erg_exposition exposition;
    erg_replies replies;
    erg_client *clients; /* newest first */
    bool closing;

    /* Slow fields, read only while clients ask for them. */
    struct {
        int64_t asked_ns; /* 0 for one that is not read */
        uint64_t sequence;
    } extras[ERG_TABLE_COUNT][ERG_MAX_WIDTH];
};

/* A quiet stream gets a comment this often, by which both ends learn that the other is there. */
#define ERG_HEARTBEAT_NS (5 * ERG_NS_PER_S)

/* control.c: all of a controlling server's paths but those that read. */
bool erg__is_for_control(const char *path);
enum MHD_Result erg__control_answer(const erg_client *client, const char *method, const char *path);

/* The rest needs the lock. */

/* Has these fields read for a while, and returns the first frame that holds them. */
uint64_t erg__server_require(erg_server *server, const erg_fields *fields);

/* Called for a request's headers, again when it is whole, and again after each wait. */
enum MHD_Result erg__request_answer(erg_client *client, const char *method, const char *path,
                                    bool is_whole);
void erg__request_end(erg_client *client);

#endif
