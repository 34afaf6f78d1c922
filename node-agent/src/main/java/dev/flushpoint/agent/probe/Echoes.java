package dev.flushpoint.agent.probe;

import com.google.common.collect.Iterables;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.packet.Marker;
import dev.flushpoint.dataplane.packet.SegmentEcho;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import org.jboss.logging.Logger;

/** Runs a {@link SegmentEcho} in each backend pod of this node, for as long as an inspection exists. */
public final class Echoes {
    private static final Logger LOG = Logger.getLogger(Echoes.class);

    private static final int MOST = 32;
    /** A client sends segments only to the first few backends. */
    private static final int FIRST_BACKENDS = 24;

    private final Semaphore running = new Semaphore(MOST);

    /** Returns the addresses at which an echo now listens. At any other, the client does not test the way back. */
    public List<String> start(PacketSpec spec, PodNetwork.Finder pods, BooleanSupplier wanted) {
        Map<String, String> containers = new TreeMap<>();
        for (NodeInspectionSpec.Target backend : Iterables.limit(spec.backends(), FIRST_BACKENDS)) {
            if (backend.containerId() != null && backend.protocol().equals("TCP")) {
                containers.put(backend.address(), backend.containerId());
            }
        }
        List<String> started = new ArrayList<>();
        containers.forEach((address, container) -> {
            if (running.tryAcquire()) {
                if (pods.open(container)
                        .filter(pod -> start(pod, address, spec.marker(), wanted))
                        .isPresent()) {
                    started.add(address);
                } else {
                    running.release();
                }
            }
        });
        return started;
    }

    private boolean start(PodNetwork pod, String address, int marker, BooleanSupplier wanted) {
        try {
            SegmentEcho echo = pod.call(() -> new SegmentEcho(InetAddress.ofLiteral(address), new Marker(marker)));
            Thread.ofPlatform().name("echo").daemon().start(() -> serve(pod, echo, wanted));
            return true;
        } catch (SystemException e) {
            LOG.debugf("No echo at %s: %s", address, e.getMessage());
            pod.close();
            return false;
        }
    }

    private void serve(PodNetwork pod, SegmentEcho echo, BooleanSupplier wanted) {
        try (pod;
                echo) {
            pod.namespace().enter();
            echo.serveWhile(wanted);
        } finally {
            running.release();
        }
    }
}
