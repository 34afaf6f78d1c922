package dev.flushpoint.agent.experiment.fault.rollout;

import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.api.rollout.UdpStay;
import dev.flushpoint.dataplane.conntrack.Conntrack;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.NativeSocket;
import dev.flushpoint.dataplane.linux.SystemException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Keeps two UDP flows through the ClusterIP on each pod, and notices from conntrack when each moves to another. */
final class PinnedUdpFlows implements AutoCloseable {
    /** kube-proxy picks a flow's pod at random, so many flows are opened for each that is kept. */
    private static final int TRIES_FOR_EACH_POD = 20;

    private final InetSocketAddress clusterIp;
    private final MonotonicClock clock;
    private final Conntrack conntrack = new Conntrack();
    private final Map<InetSocketAddress, PinnedFlow> fixedPort;
    private final Map<InetSocketAddress, PinnedFlow> oneWay;
    private final ScheduledExecutorService sender = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().name("udp-flows").daemon().factory());
    private final Future<?> sending;

    /** @param backends how many pods the node's rules lead to, including those that are not followed */
    PinnedUdpFlows(
            InetSocketAddress clusterIp,
            Set<InetSocketAddress> pods,
            int backends,
            Duration interval,
            MonotonicClock clock) {
        this.clusterIp = clusterIp;
        this.clock = clock;
        fixedPort = pin(pods, backends, ProbePath.udpRequest());
        // No server answers an empty datagram, so conntrack sees this flow in one direction only.
        oneWay = pin(pods, backends, new byte[0]);
        sending = sender.scheduleWithFixedDelay(this::sendAll, 0, interval.toNanos(), TimeUnit.NANOSECONDS);
    }

    private Map<InetSocketAddress, PinnedFlow> pin(Set<InetSocketAddress> pods, int backends, byte[] payload) {
        Map<InetSocketAddress, PinnedFlow> pinned = new HashMap<>();
        for (int tries = 0; pinned.size() < pods.size() && tries < backends * TRIES_FOR_EACH_POD; tries++) {
            PinnedFlow flow = new PinnedFlow(payload);
            Optional<InetSocketAddress> pod = flow.send().filter(pods::contains);
            if (pod.isEmpty() || pinned.putIfAbsent(pod.get(), flow) != null) {
                flow.close();
            }
        }
        return pinned;
    }

    private void sendAll() {
        fixedPort.forEach((pod, flow) -> flow.follow(pod));
        oneWay.forEach((pod, flow) -> flow.follow(pod));
    }

    /** Empty if no flow could be put on this pod. */
    Optional<UdpStay> stay(InetSocketAddress pod, long leftAt) {
        if (sending.state() == Future.State.FAILED) {
            throw new IllegalStateException("the UDP flows stopped: " + sending.exceptionNow(), sending.exceptionNow());
        }
        PinnedFlow asking = fixedPort.get(pod);
        PinnedFlow telling = oneWay.get(pod);
        return asking == null || telling == null
                ? Optional.empty()
                : Optional.of(new UdpStay(
                        asking.millisAfter(leftAt), telling.millisAfter(leftAt), !asking.onPod && !telling.onPod));
    }

    @Override
    public void close() {
        sender.close();
        fixedPort.values().forEach(PinnedFlow::close);
        oneWay.values().forEach(PinnedFlow::close);
        conntrack.close();
    }

    private final class PinnedFlow {
        private final NativeSocket socket =
                new NativeSocket(IpFamily.of(clusterIp.getAddress()), NativeSocket.Type.UDP);
        private final byte[] payload;
        private final Tuple tuple;
        private volatile boolean onPod = true;
        private volatile long lastOnPod = clock.now();

        PinnedFlow(byte[] payload) {
            this.payload = payload;
            socket.connect(clusterIp);
            tuple = new Tuple(Tuple.UDP, socket.localAddress(), clusterIp);
        }

        /** Returns the backend that the flow leads to now. */
        Optional<InetSocketAddress> send() {
            try {
                socket.send(payload);
            } catch (SystemException icmpError) {
                // The error is about an earlier datagram. A real client goes on sending too.
            }
            return conntrack.find(tuple).map(entry -> entry.reply().source());
        }

        void follow(InetSocketAddress pod) {
            boolean there = send().filter(pod::equals).isPresent();
            if (there) {
                lastOnPod = clock.now();
            }
            onPod = there;
        }

        long millisAfter(long time) {
            return Math.max(0, lastOnPod - time) / 1_000_000;
        }

        void close() {
            socket.close();
            conntrack.delete(tuple);
        }
    }
}
