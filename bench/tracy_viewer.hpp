// Stands in for Tracy's viewer: takes this process's data over loopback and throws it away. With no viewer the client
// queues everything in fresh memory, and its page faults would flatter us. Run with TRACY_ONLY_LOCALHOST and
// TRACY_PORT.
#ifndef KT_BENCH_TRACY_VIEWER_HPP
#define KT_BENCH_TRACY_VIEWER_HPP

#include <common/TracyProtocol.hpp>
#include <tracy/Tracy.hpp>

#include <arpa/inet.h>
#include <cstdlib>
#include <thread>
#include <unistd.h>

inline int connect_to_own_client()
{
    const char *port = std::getenv("TRACY_PORT");
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<uint16_t>(port ? std::strtol(port, nullptr, 10) : 0));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    for (int attempt = 0; port && attempt < 500; attempt++) {
        int connection = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(connection, reinterpret_cast<sockaddr *>(&address), sizeof address) == 0)
            return connection;
        close(connection);
        usleep(10000);
    }
    return -1;
}

// Leave through _exit afterwards: a connected client waits for its viewer before it shuts down.
inline bool start_tracy_viewer()
{
    int connection = connect_to_own_client();
    uint32_t version = tracy::ProtocolVersion;
    if (connection < 0 || write(connection, tracy::HandshakeShibboleth, tracy::HandshakeShibbolethSize) < 0 ||
        write(connection, &version, sizeof version) < 0)
        return false;
    std::thread([connection] {
        static char discarded[1 << 16];
        while (read(connection, discarded, sizeof discarded) > 0)
            continue;
    }).detach();
    for (int attempt = 0; attempt < 500 && !TracyIsConnected; attempt++)
        usleep(10000);
    return TracyIsConnected;
}

#endif
