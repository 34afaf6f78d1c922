package dev.flushpoint.agent.kube;

import io.fabric8.kubernetes.client.informers.ResourceEventHandler;

/** An informer event handler that runs the same callback for every add, update and delete. */
public record OnChange<T>(Runnable changed) implements ResourceEventHandler<T> {
    @Override
    public void onAdd(T object) {
        changed.run();
    }

    @Override
    public void onUpdate(T old, T object) {
        changed.run();
    }

    @Override
    public void onDelete(T object, boolean finalStateUnknown) {
        changed.run();
    }
}
