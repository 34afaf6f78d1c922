package dev.flushpoint.api;

import io.fabric8.kubernetes.client.CustomResource;

/** One run of one fault, like a Job. */
public abstract class Experiment<S extends ExperimentSpec, N> extends CustomResource<S, ExperimentStatus<N>> {
    private static final long serialVersionUID = 1L;

    @Override
    protected ExperimentStatus<N> initStatus() {
        return ExperimentStatus.unseen();
    }
}
