package dev.flushpoint.dataplane.linux;

import java.lang.foreign.Arena;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Collectors;

/** Network interfaces by name. Java's own list leaves out interfaces that have no address. */
public final class Interfaces {
    private Interfaces() {}

    public static OptionalInt index(String name) {
        try (Arena arena = Arena.ofConfined()) {
            int index = Libc.IF_NAMETOINDEX.call(arena.allocateFrom(name).address());
            return index == 0 ? OptionalInt.empty() : OptionalInt.of(index);
        }
    }

    public static Set<InetAddress> addresses() {
        try {
            return NetworkInterface.networkInterfaces()
                    .flatMap(NetworkInterface::inetAddresses)
                    .collect(Collectors.toSet());
        } catch (SocketException e) {
            throw new SystemException("list the node's addresses", e);
        }
    }
}
