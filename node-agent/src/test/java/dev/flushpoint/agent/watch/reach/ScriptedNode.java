package dev.flushpoint.agent.watch.reach;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.FakeClock;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.diagnosis.input.PolicyEvaluator.Denial;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;

/** A node whose probes, traces and peers the test decides. It probes one Service, with two backends. */
final class ScriptedNode implements ReachabilityApi, Probes, ReachabilityMonitor.KnownFaults {
    static final InetSocketAddress FIRST = Frontend.backend("198.18.210.4:8080");
    static final InetSocketAddress SECOND = Frontend.backend("198.18.212.4:8080");
    static final Cause DROP = new Cause(
            Cause.Kind.DroppedByRule,
            "the rule `-j DROP` dropped it",
            null,
            "iptables -D FORWARD -j DROP",
            "Find out why.",
            "ip filter FORWARD handle 7",
            null);

    final FakeClock clock = new FakeClock();
    Set<InetSocketAddress> backends = Set.of(FIRST, SECOND);
    Set<InetSocketAddress> remote = backends;
    Predicate<InetSocketAddress> podReaches = _ -> true;
    Predicate<InetSocketAddress> nodeReaches = _ -> true;
    Cause stoppedBy;
    Cause setting;
    Denial denial;
    boolean lostAtOwnInterface;
    String unprobeable;
    boolean alwaysFirst;
    private int picks;
    String experiment;
    Writer writer;
    long writtenAt;
    Reason peers = Reason.BackendsDown;
    boolean podRuns = true;
    boolean changing;
    boolean drifts;
    int traces;

    @Override
    public Optional<List<ProbedService>> services() {
        return Optional.of(List.of(new ProbedService("shop/web", Captured.tcp("198.19.0.20", 80), backends, remote)));
    }

    @Override
    public Optional<String> unprobeable() {
        return Optional.ofNullable(unprobeable);
    }

    @Override
    public Optional<Probes> probes() {
        return Optional.<Probes>of(this).filter(_ -> podRuns);
    }

    @Override
    public int nodes() {
        return 3;
    }

    @Override
    public boolean changedWithin(Duration time, String service) {
        return changing;
    }

    @Override
    public boolean confirms(String service) {
        return true;
    }

    @Override
    public Optional<Denial> denial(ProbedService service, InetSocketAddress backend) {
        return Optional.ofNullable(denial);
    }

    @Override
    public List<Condition> peers(ProbedService service) {
        return List.of(new Condition("ServicesReachable", Condition.Status.True, peers.name(), "", 1, ""));
    }

    @Override
    public String pod() {
        return "flushpoint/probe";
    }

    @Override
    public Set<IpFamily> families() {
        return Set.of(IpFamily.IPv4);
    }

    @Override
    public PodProbe fromPod(ProbeTarget target) {
        return send(target, podReaches);
    }

    @Override
    public PodProbe fromNode(ProbeTarget target) {
        return send(target, nodeReaches);
    }

    /** The rules pick the first backend seven times in eight, or always. */
    private PodProbe send(ProbeTarget target, Predicate<InetSocketAddress> reaches) {
        InetSocketAddress backend =
                target.backends().isEmpty() ? target.address() : alwaysFirst || ++picks % 8 != 0 ? FIRST : SECOND;
        boolean answered = reaches.test(backend);
        clock.sleep(Duration.ofMillis(answered ? 1 : 500));
        return new PodProbe(
                target.to(),
                Frontend.format(target.address()),
                "TCP",
                answered ? PodProbe.Result.Answered : PodProbe.Result.TimedOut,
                Frontend.format(backend),
                null,
                null,
                null,
                0,
                0);
    }

    @Override
    public Optional<TraceReport> trace(ProbeTarget target) {
        traces++;
        Passage request = new Passage(
                "a",
                null,
                Passage.Direction.Request,
                List.of("forward"),
                stoppedBy == null ? Passage.End.Left : Passage.End.Stopped,
                "on eth0",
                null);
        if (lostAtOwnInterface) {
            Passage sent =
                    new Passage("a", pod(), Passage.Direction.Request, List.of(), Passage.End.Left, "on eth0", null);
            Passage unseen =
                    new Passage("a", null, Passage.Direction.Request, List.of(), Passage.End.NotSeen, null, null);
            return Optional.of(new TraceReport(
                    0,
                    fromPod(target),
                    List.of(
                            new TraceReport.Observation(TraceReport.Role.Client, sent, null, null, null),
                            new TraceReport.Observation(TraceReport.Role.Node, unseen, null, null, null)),
                    List.of()));
        }
        Passage reply = new Passage("a", null, Passage.Direction.Reply, List.of(), Passage.End.NotSeen, null, null);
        return Optional.of(new TraceReport(
                0,
                fromPod(target),
                List.of(
                        new TraceReport.Observation(TraceReport.Role.Node, request, stoppedBy, null, null),
                        new TraceReport.Observation(TraceReport.Role.Node, reply, null, null, null)),
                List.of()));
    }

    @Override
    public Optional<Cause> wrongSetting(IpFamily family) {
        return Optional.ofNullable(setting);
    }

    @Override
    public Optional<String> experiment() {
        return Optional.ofNullable(experiment);
    }

    @Override
    public boolean drifts(String service) {
        return drifts;
    }

    @Override
    public Optional<Writer> writerOf(String rule, OptionalLong since) {
        return Optional.ofNullable(writer).filter(_ -> writtenAt - since.orElse(writtenAt) >= 0);
    }
}
