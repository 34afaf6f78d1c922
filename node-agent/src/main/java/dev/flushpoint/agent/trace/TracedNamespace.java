package dev.flushpoint.agent.trace;

import com.google.common.base.Splitter;
import com.google.common.base.Suppliers;
import dev.flushpoint.agent.pod.PodNetwork;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.dataplane.conntrack.Tuple;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.network.Link;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.network.Qdisc;
import dev.flushpoint.dataplane.trace.Hook;
import dev.flushpoint.dataplane.trace.LegacyCounters;
import dev.flushpoint.dataplane.trace.NeighbourRules;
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
    final NeighbourRules neighbourRules;

    private final PacketTracer tracer;
    private final Map<String, Long> countersBefore;
    private final List<Qdisc> qdiscsBefore;
    private final Optional<LegacyCounters> legacyBefore;
    private final Supplier<Optional<LegacyCounters>> legacyAfter;
    private List<TraceEvent> events = List.of();

    /** Starts tracing. It closes the network when it is closed itself, or fails. */
    TracedNamespace(
            PodNetwork network,
            @Nullable String pod,
            IpFamily family,
            TraceFilter filter,
            Supplier<List<HostProcess>> toolOwners) {
        this.network = network;
        this.pod = pod;
        Tools tools = new RuleTools(toolOwners, network.namespace());
        rules = new RuleLookup(network.namespace(), tools);
        neighbourRules = new NeighbourRules(tools);
        legacyBefore = legacy(family, tools);
        legacyAfter = Suppliers.memoize(() -> legacy(family, tools));
        stack = new NetworkStack(network.namespace());
        try {
            countersBefore = stack.counters();
            qdiscsBefore = stack.qdiscs();
            tracer = new PacketTracer(
                    network.namespace(), filter, stack.links().stream().anyMatch(Link::bridge));
        } catch (RuntimeException e) {
            stack.close();
            network.close();
            throw e;
        }
    }

    private Optional<LegacyCounters> legacy(IpFamily family, Tools tools) {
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

    boolean legacyRulesUnreadable() {
        return legacyBefore.isEmpty();
    }

    List<LegacyCounters.Match> legacyMatches(Hook hook, List<Tuple> forms) {
        return legacyBefore
                .flatMap(before -> legacyAfter.get().map(after -> after.matchesSince(before, hook, forms)))
                .orElse(List.of());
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
        return stack.qdiscs().stream()
                .filter(now -> qdiscsBefore.stream()
                        .anyMatch(before -> before.device() == now.device()
                                && before.handle() == now.handle()
                                && before.withheld() < now.withheld()));
    }

    /** A cause whose fix runs in this namespace. An empty command means that there is none. */
    Cause cause(Cause.Kind kind, String what, @Nullable String owner, List<String> command, String advice) {
        String line = command.isEmpty()
                ? null
                : ShellWords.join(Stream.concat(network.enter().stream(), command.stream())
                        .toList());
        return new Cause(kind, Text.printable(what), owner, line, advice);
    }

    /** @param command words that are separated by spaces, and hold none */
    Cause cause(Cause.Kind kind, String what, String command, String advice) {
        return cause(kind, what, null, Splitter.on(' ').omitEmptyStrings().splitToList(command), advice);
    }

    @Override
    public void close() {
        tracer.close();
        stack.close();
        network.close();
    }
}
