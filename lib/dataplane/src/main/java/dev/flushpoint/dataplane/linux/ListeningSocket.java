package dev.flushpoint.dataplane.linux;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A listening TCP socket, or a UDP socket that is not connected.
 *
 * @param waiting the connections that have not been accepted, or the bytes that have not been read
 */
public record ListeningSocket(InetSocketAddress address, long inode, int waiting) {
    private static final Pattern LISTENING = Pattern.compile(
            "\\s*\\d+: (\\p{XDigit}{8}|\\p{XDigit}{32}):(\\p{XDigit}{4}) 0+:0000 0[A7] \\S+:(\\p{XDigit}{8})(?:\\s+\\S+){4}\\s+(\\d+) .*");

    /** The listening TCP sockets in the agent's network namespace. */
    public static List<ListeningSocket> all() {
        return in(Path.of("/proc/net"), "tcp");
    }

    /** @param protocol tcp or udp */
    public static List<ListeningSocket> in(Path net, String protocol) {
        List<ListeningSocket> found = new ArrayList<>();
        for (String table : List.of(net + "/" + protocol, net + "/" + protocol + "6")) {
            try (Stream<String> lines = Files.lines(Path.of(table))) {
                lines.forEach(line -> parse(line).ifPresent(found::add));
            } catch (NoSuchFileException familyDisabled) {
                // A kernel without IPv6 has no tcp6.
            } catch (IOException e) {
                throw new SystemException("read " + table, e);
            }
        }
        return found;
    }

    static Optional<ListeningSocket> parse(String line) {
        Matcher fields = LISTENING.matcher(line);
        if (!fields.matches()) {
            return Optional.empty();
        }
        // The kernel prints an address as 32-bit words in the machine's byte order.
        String hex = fields.group(1);
        ByteBuffer bytes = ByteBuffer.allocate(hex.length() / 2).order(ByteOrder.nativeOrder());
        for (int at = 0; at < hex.length(); at += 8) {
            bytes.putInt(HexFormat.fromHexDigits(hex, at, at + 8));
        }
        InetSocketAddress address = new InetSocketAddress(
                NetlinkAttributes.address(bytes.array()), HexFormat.fromHexDigits(fields.group(2)));
        return Optional.of(new ListeningSocket(
                address, Long.parseLong(fields.group(4)), HexFormat.fromHexDigits(fields.group(3))));
    }

    /** The address at which a client on this host reaches the socket. */
    public InetSocketAddress reachable() {
        return address.getAddress().isAnyLocalAddress()
                ? new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), address.getPort())
                : address;
    }
}
