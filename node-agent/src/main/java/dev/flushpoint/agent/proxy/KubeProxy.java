package dev.flushpoint.agent.proxy;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.ProxyInfo.Source;
import dev.flushpoint.dataplane.ProxyModes;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.HostResources;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.ListeningSocket;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.Dataplane;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.KernelLock;
import dev.flushpoint.dataplane.rules.KernelRoute;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.ProxyMode;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.rules.RuleParseException;
import dev.flushpoint.results.healing.ProxyVersion;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** The kube-proxy process that runs on this node, and its tools. */
public final class KubeProxy implements AutoCloseable {
    /** Only bounds waits where the period is unknown. It is never reported, and no objective uses it. */
    private static final Duration GENEROUS_PERIOD = Duration.ofMinutes(1);

    /** The minor version from which kube-proxy reads ipMode, unless its feature gate is turned off. */
    private static final int IP_MODE_BY_DEFAULT = 30;

    private final HostProcess process;
    private final Tools tools;
    private final ProxyMode mode;
    private final ProxyConfig config;
    private final MetricsReader metrics;
    private final Supplier<Set<InetAddress>> addresses;
    private final KernelLock lock;
    private final MonotonicClock clock;
    private final ProxyInfo info;
    private final int minor;
    private final boolean readsIpMode;
    private volatile Duration fullSyncTime;

    /** Reads kube-proxy's metrics, with a long or a short timeout. */
    interface MetricsReader {
        SyncStats read(boolean patient);
    }

    KubeProxy(
            HostProcess process,
            Tools tools,
            ProxyInfo.Mode modeName,
            ProxyConfig config,
            MetricsReader metrics,
            Supplier<Set<InetAddress>> addresses,
            Optional<Duration> chartPeriod,
            KernelLock lock,
            MonotonicClock clock) {
        this.process = process;
        this.tools = tools;
        this.config = config;
        this.metrics = metrics;
        this.addresses = addresses;
        this.lock = lock;
        this.clock = clock;
        SyncStats stats = metrics.read(true);
        minor = stats.version().map(ProxyVersion::minor).orElse(0);
        readsIpMode = stats.ipModeGate().orElse(minor >= IP_MODE_BY_DEFAULT);
        fullSyncTime = stats.fullSyncTime();
        mode = new ProxyModes(tools).named(modeName.name());
        info = new ProxyInfo(
                modeName,
                mode.iptablesBackend().map(ProxyInfo.Backend::valueOf).orElse(null),
                stats.version().map(ProxyVersion::toString).orElse(null),
                config.syncPeriod().or(() -> chartPeriod).map(Durations::format).orElse(null),
                config.syncPeriod().isPresent()
                        ? Source.configz
                        : chartPeriod.isPresent() ? Source.chart : Source.unknown);
    }

    public MonotonicClock clock() {
        return clock;
    }

    public ProxyMode mode() {
        return mode;
    }

    /** Whether kube-proxy looks for a canary chain, and does a full sync when that is gone. */
    public boolean usesCanaries() {
        return mode.usesCanaries();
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

    public ProxyModes modes() {
        return new ProxyModes(tools);
    }

    public Optional<Duration> syncPeriod() {
        return Optional.ofNullable(info.syncPeriod()).map(Durations::parse);
    }

    public Optional<Duration> minSyncPeriod() {
        return config.minSyncPeriod();
    }

    /** A check of kube-proxy's /healthz, which also works after its restart. Empty if it is not listening. */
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

    public boolean masqueradesAll() {
        return config.masqueradeAll();
    }

    public OptionalLong conntrackLimit() {
        return config.conntrackLimit(HostResources.processors(), minor);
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
     * @throws SystemException if kube-proxy does not answer
     */
    public SyncStats stats() {
        return readStats(true);
    }

    /** Like {@link #stats}, for a caller that a frozen kube-proxy must not hold up. */
    public SyncStats promptStats() {
        return readStats(false);
    }

    private SyncStats readStats(boolean patient) {
        SyncStats stats = metrics.read(patient);
        // If the process has ended, the answer came from another process.
        if (!process.alive()) {
            throw new SystemException("kube-proxy (pid " + process.pid() + ") has ended");
        }
        fullSyncTime = stats.fullSyncTime();
        return stats;
    }

    /** Waits until the changes that are queued now have been written. False if its syncs fail or hang. */
    public boolean catchUp() {
        SyncStats now = stats();
        return clock.until(reactionTime(), () -> stats().caughtUpWith(now));
    }

    public Dataplane dataplane(IpFamily family) {
        return mode.open(family);
    }

    /** Reads the node's addresses anew on every call. */
    public ProxySettings settings() {
        return new ProxySettings(
                minor,
                ProxySettings.Mode.valueOf(info.mode().name()),
                readsIpMode,
                config.masqueradeAll(),
                config.detectsPods(),
                config.nodePortRanges(),
                addresses.get());
    }

    /** Reads the kernel, and works out what one family's rules do. */
    public KernelRoutes routes(IpFamily family) {
        return routes(family, _ -> true);
    }

    /** Like {@link #routes(IpFamily)}, for some frontends only. */
    public KernelRoutes routes(IpFamily family, Predicate<Frontend> which) {
        return dataplane(family).read().table(settings(), which);
    }

    /** Reads the kernel, and returns the backends that one Service address leads to. */
    public Set<InetSocketAddress> backendsOf(Frontend frontend) {
        KernelRoute route = routes(frontend.family(), frontend::equals).at(frontend);
        if (route.unknownRule() != null) {
            throw new RuleParseException("a rule of a known form", route.unknownRule());
        }
        return route.backends();
    }

    @Override
    public void close() {
        tools.close();
    }
}
