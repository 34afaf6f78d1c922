package dev.flushpoint.agent.probe;

import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.SystemException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One TCP connection from the host, for a check that needs no series of probes.
 *
 * @param backend where this node's rules sent the connection; null if they did not translate the address
 */
public record ConnectCheck(Answer answer, @Nullable InetSocketAddress backend) {
    /** What came back. */
    public enum Answer {
        CONNECTED,
        REFUSED,
        TIMEOUT
    }

    /** Like {@link #at}, but returns immediately if the node has no rules for the address. */
    public static ConnectCheck throughRules(InetSocketAddress target, Duration timeout) {
        return at(target, timeout, true);
    }

    public static ConnectCheck at(InetSocketAddress target, Duration timeout) {
        return at(target, timeout, false);
    }

    private static ConnectCheck at(InetSocketAddress target, Duration timeout, boolean needsRules) {
        ProbePath path = ProbePath.direct(target);
        try (Sockets sockets = new Sockets()) {
            SocketChannel channel = sockets.openTcp(path);
            Tuple flow = null;
            InetSocketAddress backend = null;
            try {
                flow = sockets.connect(channel, path);
                backend = sockets.backend(flow).orElse(null);
                sockets.on(channel, SelectionKey.OP_CONNECT, () -> {});
                if (backend != null || !needsRules) {
                    sockets.selector().select(timeout.toMillis());
                }
                return new ConnectCheck(channel.finishConnect() ? Answer.CONNECTED : Answer.TIMEOUT, backend);
            } catch (IOException e) {
                return new ConnectCheck(Answer.REFUSED, backend);
            } finally {
                sockets.discard(channel, flow);
            }
        } catch (IOException e) {
            throw new SystemException("open a socket", e);
        }
    }
}
