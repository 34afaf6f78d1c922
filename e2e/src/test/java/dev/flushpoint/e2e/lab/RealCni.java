package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Locale;

/** The CNI that the lab was started with. */
public enum RealCni {
    CALICO("Calico, the CNI", "Calico's Felix", "^\\S*/calico-node -felix", "vxlan.calico", 4789),
    FLANNEL("Flannel, the CNI", "flanneld", "^\\S*/flanneld ", "flannel.1", 8472),
    KUBE_ROUTER("kube-router, the CNI", "kube-router", "^\\S*/kube-router ", "", 0);

    public static final String VARIABLE = "FLUSHPOINT_LAB_CNI";

    public final String owner;
    public final String agent;
    public final String tunnel;
    public final int port;
    private final String command;

    RealCni(String owner, String agent, String command, String tunnel, int port) {
        this.owner = owner;
        this.agent = agent;
        this.command = command;
        this.tunnel = tunnel;
        this.port = port;
    }

    public static RealCni ofLab() {
        assertThat(System.getenv(VARIABLE))
                .as("the lab's --cni: run 'make test-networks'")
                .isNotEmpty();
        return valueOf(System.getenv(VARIABLE).toUpperCase(Locale.ROOT).replace('-', '_'));
    }

    public String pid(String node) {
        return Lab.pid(node, command);
    }

    /** The lab starts it again. */
    public void restart(String node) {
        String old = pid(node);
        Lab.kill(node, "KILL", old);
        Lab.eventually(() -> assertThat(pid(node)).isNotEqualTo(old));
    }

    /** Stops the agent meanwhile, so that it mends nothing, and restarts it afterwards. */
    public void whileStopped(String node, Runnable test) {
        Lab.signal(node, "STOP", command);
        try {
            test.run();
        } finally {
            restart(node);
        }
    }
}
