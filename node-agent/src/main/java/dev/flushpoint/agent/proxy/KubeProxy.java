package dev.flushpoint.agent.proxy;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.dataplane.Dataplane;
import dev.flushpoint.agent.dataplane.KernelLock;
import dev.flushpoint.agent.dataplane.iptables.Iptables;
import dev.flushpoint.agent.dataplane.ipvs.Ipvs;
import dev.flushpoint.agent.dataplane.nftables.Nftables;
import dev.flushpoint.agent.linux.ContainerTools;
import dev.flushpoint.agent.linux.HostProcess;
import dev.flushpoint.agent.linux.HostResources;
import dev.flushpoint.agent.linux.Interfaces;
import dev.flushpoint.agent.linux.ListeningSocket;
import dev.flushpoint.agent.linux.SystemException;
import dev.flushpoint.agent.linux.Tools;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Family;
import dev.flushpoint.api.ProxyInfo;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** The kube-proxy process that runs on this node, and its tools. */
public final class KubeProxy implements AutoCloseable {
    /** Only bounds waits where the period is unknown. It is never reported, and no objective rests on it. */
    private static final Duration GENEROUS_PERIOD = Duration.ofMinutes(1);

    private static final int SLOW_ANSWER_MILLIS = 10_000;

    private final HostProcess process;
    private final MetricsPort port;
    private final ContainerTools tools;
    private final KernelLock lock;
    private final ProxyInfo info;
    private final ProxyConfig config;
    private volatile Duration fullSyncTime;

    KubeProxy(
            HostProcess process,
            MetricsPort port,
            ProxyInfo.Mode mode,
            Optional<Duration> chartPeriod,
            KernelLock lock) {
        this.process = process;
        this.port = port;
        this.lock = lock;
        MetricsPort patient = new MetricsPort(port.address(), SLOW_ANSWER_MILLIS);
        config = ProxyConfig.ask(patient, mode);
        SyncStats stats = patient.get("/metrics", SyncStats::parse);

        fullSyncTime = stats.fullSyncTime();
        tools = new ContainerTools(process);
        try {
            info = new ProxyInfo(
                    mode,
                    mode == ProxyInfo.Mode.nftables ? null : Iptables.backendOf(tools),
                    stats.version().map(ProxyVersion::toString).orElse(null),
                    config.syncPeriod()
                            .or(() -> chartPeriod)
                            .map(Durations::format)
                            .orElse(null),
                    config.syncPeriod().isPresent()
                            ? ProxyInfo.Source.configz
                            : chartPeriod.isPresent() ? ProxyInfo.Source.chart : ProxyInfo.Source.unknown);
        } catch (RuntimeException e) {
            tools.close();
            throw e;
        }
    }

    public KernelLock lock() {
        return lock;
    }

    public ProxyInfo info() {
        return info;
    }

    public HostProcess process() {
        return process;
    }

    public Tools tools() {
        return tools;
    }

    public Optional<Duration> syncPeriod() {
        return Optional.ofNullable(info.syncPeriod()).map(Durations::parse);
    }

    public Optional<Duration> minSyncPeriod() {
        return config.minSyncPeriod();
    }

    /** Asks the port that load balancers check, whichever kube-proxy holds it by then. Empty if this one has none. */
    public Optional<BooleanSupplier> healthCheck(Duration timeout) {
        Set<Long> sockets = process.sockets();
        return ListeningSocket.all().stream()
                .filter(listener ->
                        sockets.contains(listener.inode()) && listener.address().getPort() == config.healthPort())
                .findFirst()
                .map(listener ->
                        () -> new MetricsPort(listener.reachable(), (int) timeout.toMillis()).answers("/healthz"));
    }

    public boolean opensNodePortsOn(InetAddress address) {
        return config.opensNodePortsOn(address);
    }

    public OptionalLong conntrackLimit() {
        return config.conntrackLimit(HostResources.processors());
    }

    public Duration fullSyncTime() {
        return fullSyncTime;
    }

    /** How long a healthy kube-proxy may take to act on a change. */
    public Duration reactionTime() {
        return config.minSyncPeriod()
                .orElse(Duration.ofSeconds(1))
                .plus(fullSyncTime.multipliedBy(3))
                .plusSeconds(3);
    }

    /** How long a healthy kube-proxy may take to act on its timer. It waits up to 5s for all canaries to be gone. */
    public Duration timerTime() {
        return syncPeriod().orElse(GENEROUS_PERIOD).plusSeconds(5).plus(reactionTime());
    }

    /**
     * Waits for a slow answer, which is usual on a busy node and must not end a run.
     *
     * @throws SystemException if it does not answer
     */
    public SyncStats stats() {
        return statsFrom(new MetricsPort(port.address(), SLOW_ANSWER_MILLIS));
    }

    /** Like {@link #stats}, for a caller that a frozen kube-proxy must not hold up. */
    public SyncStats promptStats() {
        return statsFrom(port);
    }

    private SyncStats statsFrom(MetricsPort asked) {
        SyncStats stats = asked.get("/metrics", SyncStats::parse);
        // Once it has ended, whoever answers on its port is somebody else.
        if (!process.alive()) {
            throw new SystemException("kube-proxy (pid " + process.pid() + ") has ended");
        }
        fullSyncTime = stats.fullSyncTime();
        return stats;
    }

    /** Waits until the changes that are queued now have been written. False if its syncs fail or hang. */
    public boolean catchUp() {
        SyncStats now = stats();
        return Poll.until(reactionTime(), () -> stats().caughtUpWith(now));
    }

    /** Service rules that an earlier kube-proxy left in another mode or backend, where they may still take traffic. */
    public List<String> leftovers(Set<Family> families) {
        List<String> found = new ArrayList<>();
        otherBackends(families).forEach(backend -> found.add("iptables-" + backend + " holds a KUBE-SERVICES chain"));
        families.stream()
                .sorted()
                .map(family -> new Nftables(tools, family))
                .filter(table -> info.mode() != ProxyInfo.Mode.nftables && table.exists())
                .forEach(table -> found.add("nftables holds a table " + table.table()));
        if (info.mode() != ProxyInfo.Mode.ipvs && Interfaces.index("kube-ipvs0").isPresent()) {
            found.add("the interface kube-ipvs0 exists");
        }
        return found;
    }

    /** The iptables backends that hold Service rules, and that this kube-proxy does not write to. */
    public List<ProxyInfo.Backend> otherBackends(Set<Family> families) {
        return Stream.of(ProxyInfo.Backend.values())
                .filter(backend -> backend != info.backend()
                        && families.stream().anyMatch(family -> new Iptables(tools, family, backend).holdsServices()))
                .toList();
    }

    public Dataplane dataplane(Family family) {
        return switch (info.mode()) {
            case iptables -> new Iptables(tools, family, requireNonNull(info.backend()));
            case nftables -> new Nftables(tools, family);
            case ipvs -> new Ipvs(new Iptables(tools, family, requireNonNull(info.backend())));
        };
    }

    @Override
    public void close() {
        tools.close();
    }
}
