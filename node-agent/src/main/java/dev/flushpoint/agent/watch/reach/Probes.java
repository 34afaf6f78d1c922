package dev.flushpoint.agent.watch.reach;

import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.dataplane.linux.IpFamily;
import java.util.Optional;
import java.util.Set;

/** What can be sent and seen on this node, for its one probing pod. */
public interface Probes {
    /** The pod, as {@code namespace/name}. */
    String pod();

    /** The families in which the pod has an address. */
    Set<IpFamily> families();

    PodProbe fromPod(ProbeTarget target);

    /** From the node's own network, whose packets are not forwarded. */
    PodProbe fromNode(ProbeTarget target);

    /**
     * Repeats a probe under a trace until it fails. The report's probe has not failed if none did.
     *
     * @return empty if this node cannot trace
     */
    Optional<TraceReport> trace(ProbeTarget target);

    /** A setting that breaks connections which these probes do not try. */
    Optional<Cause> wrongSetting(IpFamily family);
}
