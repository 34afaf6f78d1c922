package dev.flushpoint.dataplane.packet;

import com.google.common.base.Splitter;
import com.google.common.cache.CacheBuilder;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NativeSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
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
     * A random port of the calling thread's network namespace, and if possible no recent one. None if all are in use,
     * or if the pick is reserved for a server: the kernel then chooses.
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
            int port = socket.localAddress().getPort() - (straightToBackend ? 0 : 1);
            return reserved(port) ? OptionalInt.empty() : OptionalInt.of(port);
        } catch (SystemException | IOException unknown) {
            return OptionalInt.empty();
        }
    }

    private static boolean reserved(int port) throws IOException {
        return Files.readAllLines(Path.of("/proc/sys/net/ipv4/ip_local_reserved_ports")).stream()
                .flatMap(Splitter.on(',').omitEmptyStrings()::splitToStream)
                .map(Splitter.on('-')::splitToList)
                .anyMatch(
                        ends -> Integer.parseInt(ends.getFirst()) <= port && port <= Integer.parseInt(ends.getLast()));
    }
}
