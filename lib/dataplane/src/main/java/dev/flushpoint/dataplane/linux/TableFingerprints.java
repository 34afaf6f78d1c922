package dev.flushpoint.dataplane.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;

/** Cheap digests, made without starting a tool, of kernel tables that send no change notifications. */
public final class TableFingerprints {
    private static final int IPPROTO_RAW = 255;
    private static final int SOL_IPV6 = 41;
    private static final int IPT_SO_GET_INFO = 64;
    private static final int IPT_GETINFO_SIZE = 84;

    private TableFingerprints() {}

    /** The count and size of a legacy table's rules. Empty if the table is absent, since asking would create it. */
    public static String legacy(IpFamily family, String table) {
        if (!legacyTableExists(family, table)) {
            return "";
        }
        byte[] question = Arrays.copyOf(table.getBytes(UTF_8), IPT_GETINFO_SIZE);
        int socket = Libc.SOCKET.call(NetlinkMessage.code(family), Libc.SOCK_RAW | Libc.O_CLOEXEC, IPPROTO_RAW);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment answer = arena.allocateFrom(JAVA_BYTE, question);
            MemorySegment length = arena.allocateFrom(JAVA_INT, question.length);
            int level = family == IpFamily.IPv4 ? 0 : SOL_IPV6;
            Libc.GETSOCKOPT.call(socket, level, IPT_SO_GET_INFO, answer.address(), length.address());
            return HexFormat.of().formatHex(answer.toArray(JAVA_BYTE));
        } finally {
            Libc.CLOSE.call(socket);
        }
    }

    public static boolean legacyTableExists(IpFamily family, String table) {
        String file = family == IpFamily.IPv4 ? "ip_tables_names" : "ip6_tables_names";
        try {
            return Files.readAllLines(Path.of("/proc/thread-self/net", file)).contains(table);
        } catch (IOException notLoaded) {
            return false;
        }
    }

    /** A hash of the virtual and real servers, without their connection counts. */
    public static String ipvs() {
        try (Stream<String> lines = Files.lines(Path.of("/proc/net/ip_vs"))) {
            Splitter words = Splitter.on(' ').omitEmptyStrings();
            Stream<List<String>> servers =
                    lines.map(line -> words.splitToStream(line).limit(4).toList());
            return Long.toString(servers.mapToLong(List::hashCode).sum());
        } catch (IOException e) {
            throw new SystemException("read /proc/net/ip_vs", e);
        }
    }
}
