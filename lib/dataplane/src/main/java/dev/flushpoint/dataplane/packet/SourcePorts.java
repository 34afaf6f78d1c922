package dev.flushpoint.dataplane.packet;

import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NativeSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.OptionalInt;

/**
 * Keeps the source ports of connections through a Service apart from those of connections straight to a backend. IPVS
 * remembers the first kind for minutes, and rewrites the reply to one of the second kind that has the same port.
 */
public final class SourcePorts {
    private SourcePorts() {}

    /**
     * A random port of the calling thread's network namespace, or none if all are in use. The kernel gives every other
     * port to sockets that bind, and those between to sockets that only connect, as an application's to a Service do.
     */
    public static OptionalInt random(boolean straightToBackend) {
        try (NativeSocket socket = new NativeSocket(IpFamily.IPv4, NativeSocket.Type.TCP)) {
            socket.bind(new InetSocketAddress(InetAddress.ofLiteral("0.0.0.0"), 0));
            return OptionalInt.of(socket.localAddress().getPort() - (straightToBackend ? 0 : 1));
        } catch (SystemException noneFree) {
            return OptionalInt.empty();
        }
    }
}
