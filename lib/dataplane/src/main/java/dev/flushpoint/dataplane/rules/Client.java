package dev.flushpoint.dataplane.rules;

/** The kinds of client that kube-proxy's rules tell apart. */
public enum Client {
    OUTSIDE("clients outside the cluster"),
    POD("pods"),
    NODE("the node itself"),
    /** A pod that the Service sends back to itself. */
    BACKEND("its own backends");

    private final String words;

    Client(String words) {
        this.words = words;
    }

    public boolean isPod() {
        return this == POD || this == BACKEND;
    }

    @Override
    public String toString() {
        return words;
    }
}
