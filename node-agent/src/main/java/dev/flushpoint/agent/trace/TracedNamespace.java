package dev.flushpoint.agent.trace;

import com.google.common.base.Suppliers;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.network.Qdisc;
import dev.flushpoint.dataplane.rules.ProxySettings;
import dev.flushpoint.dataplane.trace.FoundRule;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.LegacyCounters;
import dev.flushpoint.dataplane.trace.PacketTracer;
import dev.flushpoint.dataplane.trace.RuleLookup;
import dev.flushpoint.dataplane.trace.TraceEvent;
import dev.flushpoint.dataplane.trace.TraceFilter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One network namespace during a trace: its events, and the counters that rose meanwhile. */
final class TracedNamespace implements AutoCloseable {
    private static final Pattern DROP_COUNTER = Pattern.compile(
            "Ip6?(InHdrErrors|InAddrErrors|InDiscards|OutDiscards|InNoRoutes|OutNoRoutes|FragFails|InTooBigErrors)"
                    + "|(Tcp|Udp6?)(InCsumErrors|RcvbufErrors)"
                    + "|TcpExt(ListenOverflows|TCPReqQFullDrop|TCPMinTTLDrop|TCPBacklogDrop|IPReversePathFilter|PAWSActive)");

    final PodNetwork network;
    final @Nullable String pod;
    final NetworkStack stack;
    final RuleLookup rules;
    final Tools tools;
    final TraceScope scope;
    final LocalPods localPods;

    private final IpFamily family;
    private final TraceFilter filter;
    private final Supplier<Optional<FoundProxy>> proxy;
    private final PacketTracer tracer;
    private final Map<String, Long> countersBefore;
    private final List<Qdisc> qdiscsBefore;
    private final Optional<LegacyCounters> legacyBefore;
    private final Supplier<Optional<LegacyCounters>> legacyAfter;
    private List<TraceEvent> events = List.of();

    /**
     * Starts tracing. It closes the network when it is closed itself, or fails.
     *
     * @param node null if this is the node's own network
     */
    private TracedNamespace(
            PodNetwork network,
            @Nullable String pod,
            @Nullable TracedNamespace node,
            TraceScope scope,
            IpFamily family,
            TraceFilter filter,
            Supplier<Optional<FoundProxy>> proxy) {
        this.network = network;
        this.pod = pod;
        this.scope = scope;
        this.family = family;
        this.filter = filter;
        this.proxy = proxy;
        tools = new RuleTools(
                () -> proxy.get().map(FoundProxy::process).stream().toList(), network.namespace());
        rules = new RuleLookup(network.namespace(), tools);
        legacyBefore = legacy();
        legacyAfter = Suppliers.memoize(this::legacy);
        stack = new NetworkStack(network.namespace());
        localPods = node == null ? new LocalPods(stack) : node.localPods;
        try {
            countersBefore = stack.counters();
            qdiscsBefore = stack.qdiscs();
            tracer = new PacketTracer(
                    network.namespace(),
                    filter,
                    stack.links().stream().anyMatch(Link::bridge),
                    stack.links().stream().anyMatch(Link::udpTunnel));
        } catch (RuntimeException e) {
            stack.close();
            network.close();
            throw e;
        }
    }

    /** @throws Refusal if this kernel cannot trace */
    static TracedNamespace ofNode(TraceScope scope, IpFamily family, TraceFilter filter, ProxyFinder finder) {
        Supplier<Optional<FoundProxy>> proxy = Suppliers.memoize(() -> FoundProxy.by(finder));
        try {
            return new TracedNamespace(PodNetwork.ofNode(), null, null, scope, family, filter, proxy);
        } catch (SystemException e) {
            throw new Refusal(
                    Reason.UnsupportedDataPlane,
                    "its kernel cannot trace, which needs nftables and Linux 5.12 (%s)".formatted(e.getMessage()));
        }
    }

    /** Traces the same packets in one of this node's pods. */
    TracedNamespace inPod(String name, PodNetwork podNetwork) {
        return new TracedNamespace(podNetwork, name, this, scope, family, filter, proxy);
    }

    /** The node's kube-proxy, if it has one. */
    Optional<ProxyInfo> proxy() {
        return proxy.get().map(FoundProxy::info);
    }

    Optional<ProxySettings> proxySettings() {
        return proxy.get().map(FoundProxy::settings);
    }

    private Optional<LegacyCounters> legacy() {
        try {
            return Optional.of(LegacyCounters.read(network.namespace(), family, tools));
        } catch (SystemException noTool) {
            return Optional.empty();
        }
    }

    /** Takes the events, and removes the trace table. */
    void stop() {
        events = tracer.read();
        tracer.close();
    }

    List<TraceEvent> events() {
        return events;
    }

    boolean bridgesUnseen() {
        return tracer.bridgesUnseen();
    }

    boolean legacyRulesUnreadable() {
        return legacyBefore.isEmpty();
    }

    List<LegacyCounters.Match> legacyMatches(Hook hook, List<LegacyCounters.Form> forms) {
        return legacyBefore
                .flatMap(before -> legacyAfter.get().map(after -> after.matchesSince(before, hook, forms)))
                .orElse(List.of());
    }

    /** The nat rules of iptables-legacy that a packet could reach at the start of the trace, or at its end. */
    Stream<FoundRule> reachableLegacyRules(Hook hook, List<LegacyCounters.Form> forms) {
        return Stream.concat(legacyBefore.stream(), legacyAfter.get().stream())
                .flatMap(rules -> rules.reachable(hook, forms));
    }

    /** The names of the kernel's counters of dropped packets that rose. Other traffic can raise them too. */
    List<String> risenDropCounters() {
        return stack.counters().entrySet().stream()
                .filter(counter -> DROP_COUNTER.matcher(counter.getKey()).matches())
                .filter(counter -> counter.getValue() > countersBefore.getOrDefault(counter.getKey(), Long.MAX_VALUE))
                .map(Map.Entry::getKey)
                .toList();
    }

    /** The qdiscs that dropped packets during the trace, or that hold more than before. */
    Stream<Qdisc> droppingQdiscs() {
        return Qdisc.withholding(qdiscsBefore, stack.qdiscs());
    }

    /** A cause for which no command is known. */
    Cause cause(Cause.Kind kind, String what, String advice) {
        return Cause.of(kind, Text.printable(what), advice);
    }

    /**
     * @param change null if none is known
     * @param lasting what to do beyond the change, or in its place
     */
    Cause cause(Cause.Kind kind, String what, @Nullable Change change, String lasting) {
        return change == null
                ? cause(kind, what, lasting)
                : remedy(change, lasting).cause(kind, Text.printable(what), null);
    }

    Remedies.Remedy remedy(Change change, String lasting) {
        return scope.remedies().of(change, stack, network.enter(), lasting);
    }

    @Override
    public void close() {
        tracer.close();
        stack.close();
        network.close();
    }
}
