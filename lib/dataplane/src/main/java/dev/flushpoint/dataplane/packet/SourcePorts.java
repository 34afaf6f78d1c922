package dev.flushpoint.dataplane.packet;

import com.google.common.cache.CacheBuilder;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NativeSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Picks the source ports of a diagnosis's connections. IPVS remembers a connection through a Service for up to two
 * minutes, and can lose a later one from the same port, or rewrite the reply to one straight to the backend.
 */
public final class SourcePorts {
    /** Half of the ports that one kind of connection has in the default range. */
    private static final int REMEMBERED = 7_000;

    private static final int TRIES = 12;
    private static final Set<Integer> RECENT = Collections.newSetFromMap(CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumSize(REMEMBERED)
            .expireAfterWrite(Duration.ofMinutes(2))
            .<Integer, Boolean>build()
            .asMap());

    private SourcePorts() {}

    /**
     * A random port of the calling thread's network namespace, and if possible no recent one. None if all are in use.
     */
    public static OptionalInt random(boolean straightToBackend) {
        OptionalInt port = any(straightToBackend);
        for (int tries = 1; tries < TRIES && port.isPresent() && !RECENT.add(port.getAsInt()); tries++) {
            port = any(straightToBackend);
        }
        return port;
    }

    /**
     * The kernel gives every other port to sockets that bind, and those between to sockets that only connect, as an
     * application's to a Service do.
     */
    private static OptionalInt any(boolean straightToBackend) {
        try (NativeSocket socket = new NativeSocket(IpFamily.IPv4, NativeSocket.Type.TCP)) {
            socket.bind(new InetSocketAddress(InetAddress.ofLiteral("0.0.0.0"), 0));
            return OptionalInt.of(socket.localAddress().getPort() - (straightToBackend ? 0 : 1));
        } catch (SystemException noneFree) {
            return OptionalInt.empty();
        }
    }
}
