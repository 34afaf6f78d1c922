package dev.flushpoint.agent;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.nio.file.Path;
import java.util.Optional;

/** The agent's settings. The chart sets them through the environment. */
@ConfigMapping(prefix = "flushpoint")
public interface AgentConfig {
    /** The node that this agent runs on. */
    String node();

    /** The namespace of the probe pods and the resync Service. */
    String namespace();

    /** The Service that is changed to force a full sync. */
    @WithDefault("flushpoint-resync")
    @WithName("lever")
    String resyncService();

    /** The state directory. It is under the host's /run, so a reboot clears it together with the rules. */
    @WithDefault("/run/flushpoint")
    Path stateDir();

    /** The longest fault, over all its trials. */
    @WithDefault("5m")
    String maxFaultDuration();

    @WithDefault("1")
    int maxFaultedNodes();

    /** Refuse every fault. */
    @WithDefault("false")
    boolean diagnoseOnly();

    /** The agent's own pod, if it has one. */
    Optional<String> pod();

    /** Run drift detection, and maintain the node's NodeDataplane. */
    @WithDefault("true")
    boolean watch();

    /** Automatically restore the lost rules that drift detection finds. */
    @WithDefault("false")
    boolean repair();

    /** Probe Services from this node's watch-probe pod, and report ServicesReachable. */
    @WithDefault("true")
    boolean probe();

    /** The cluster DNS's Service, as {@code namespace/name}. Without it, the agent finds the Service. */
    Optional<String> dnsService();

    /** The Service whose lowest TCP port is probed, as {@code namespace/name}. Default: the cluster DNS. */
    Optional<String> probeService();

    @WithDefault("cluster.local")
    String clusterDomain();

    /**
     * Let a diagnosis, or a failed probe, add its trace table. The operator has the same setting, and the agent checks
     * it again.
     */
    @WithDefault("true")
    boolean trace();

    /** Where health and metrics are served. */
    @WithDefault("0.0.0.0")
    String host();

    @WithDefault("9797")
    int port();

    @WithDefault("10249")
    int proxyMetricsPort();

    /** kube-proxy's sync period. Used only if kube-proxy does not report the period itself. */
    Optional<String> proxySyncPeriod();

    /** The network namespace for probes from a pod, on a node that has no kubelet to start a probe pod. */
    Optional<Path> podNetworkNamespace();
}
