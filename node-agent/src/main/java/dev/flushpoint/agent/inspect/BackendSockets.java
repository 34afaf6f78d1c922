package dev.flushpoint.agent.inspect;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Listening;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.ListeningSocket;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Reads what a backend pod on this node listens on, and whether it accepts the connections that wait for it. */
record BackendSockets(NodeInspectionSpec.Target target, MonotonicClock clock) {
    /** Far more than a finding lists, which counts the rest. */
    private static final int MOST_PORTS = 1_000;

    private static final Duration CONNECT_TIMEOUT = Duration.ofMillis(100);
    private static final Duration ACCEPT_TIMEOUT = Duration.ofSeconds(1);

    /**
     * Empty if the pod is not on this node.
     *
     * @param connect whether to open a connection first, since none has been opened from this node
     */
    Optional<Listening> read(boolean connect) {
        String container = target.containerId();
        if (container == null || !target.protocol().matches("TCP|UDP")) {
            return Optional.empty();
        }
        InetAddress address = InetAddress.ofLiteral(target.address());
        if (connect && tcp() && ProbePath.allowed(address)) {
            Prober.send(
                    null,
                    ProbePath.direct(new InetSocketAddress(address, target.port())),
                    Schedule.once(CONNECT_TIMEOUT));
        }
        return HostProcess.ofContainer(container)
                .flatMap(process -> Optional.of(read(process)).filter(_ -> process.alive()));
    }

    /** A hostNetwork pod sees all of the node's sockets, so only its target port is reported. */
    private Listening read(HostProcess process) {
        List<ListeningSocket> sockets = sockets(process);
        List<String> addresses = sockets.stream()
                .filter(this::onTargetPort)
                .map(socket -> InetAddresses.toAddrString(socket.address().getAddress()))
                .distinct()
                .toList();
        List<Integer> otherPorts = sockets.stream()
                .filter(socket -> !onTargetPort(socket) && !process.onHostNetwork())
                .map(socket -> socket.address().getPort())
                .distinct()
                .sorted()
                .limit(MOST_PORTS)
                .toList();
        int waiting = waiting(sockets);
        boolean accepts = waiting == 0 || clock.until(ACCEPT_TIMEOUT, () -> waiting(sockets(process)) < waiting);
        return new Listening(target, addresses, otherPorts, accepts ? 0 : waiting, process.stopped());
    }

    private List<ListeningSocket> sockets(HostProcess process) {
        return ListeningSocket.in(process.file("net"), target.protocol().toLowerCase(Locale.ROOT));
    }

    private int waiting(List<ListeningSocket> sockets) {
        return tcp()
                ? sockets.stream()
                        .filter(this::onTargetPort)
                        .mapToInt(ListeningSocket::waiting)
                        .sum()
                : 0;
    }

    private boolean onTargetPort(ListeningSocket socket) {
        return socket.address().getPort() == target.port();
    }

    private boolean tcp() {
        return target.protocol().equals("TCP");
    }
}
