package dev.flushpoint.agent.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.flushpoint.api.Family;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;

/** The sizes of the kernel's tables that announce no change. Each is one system call, however large the table. */
public final class TableSizes {
    private static final int SOCK_RAW = 3;
    private static final int IPPROTO_RAW = 255;
    private static final int SOL_IPV6 = 41;
    private static final int IPT_SO_GET_INFO = 64;
    private static final int IPT_GETINFO_SIZE = 84;
    private static final int IP_VS_SO_GET_INFO = 1153;
    private static final int IP_VS_GETINFO_SIZE = 12;

    private TableSizes() {}

    /** The count and size of a legacy table's rules. Empty if it does not exist: asking would create it. */
    public static String legacy(Family family, String table) {
        try {
            if (!Files.readAllLines(
                            Path.of(family == Family.IPv4 ? "/proc/net/ip_tables_names" : "/proc/net/ip6_tables_names"))
                    .contains(table)) {
                return "";
            }
        } catch (IOException notLoaded) {
            return "";
        }
        return ask(family, IPT_SO_GET_INFO, Arrays.copyOf(table.getBytes(UTF_8), IPT_GETINFO_SIZE));
    }

    /** The count of virtual servers. */
    public static String ipvs() {
        return ask(Family.IPv4, IP_VS_SO_GET_INFO, new byte[IP_VS_GETINFO_SIZE]);
    }

    private static String ask(Family family, int option, byte[] question) {
        int socket = Libc.SOCKET.call(NetlinkMessage.code(family), SOCK_RAW | Libc.O_CLOEXEC, IPPROTO_RAW);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment answer = arena.allocateFrom(ValueLayout.JAVA_BYTE, question);
            Libc.GETSOCKOPT.call(
                    socket,
                    family == Family.IPv4 ? 0 : SOL_IPV6,
                    option,
                    answer.address(),
                    arena.allocateFrom(JAVA_INT, question.length).address());
            return HexFormat.of().formatHex(answer.toArray(ValueLayout.JAVA_BYTE));
        } finally {
            Libc.CLOSE.call(socket);
        }
    }
}
