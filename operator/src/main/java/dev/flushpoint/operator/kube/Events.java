package dev.flushpoint.operator.kube;

import dev.flushpoint.api.Condition;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.Text;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jboss.logging.Logger;

/** Writes Events. Each has a name made from its content, so that a retry or a new leader repeats none. */
@Singleton
public record Events(KubernetesClient client, Clock clock) {
    private static final Logger LOG = Logger.getLogger(Events.class);

    /**
     * An Event's content. A cluster-scoped object's Events are in the namespace default, where far more people can read
     * them than the object itself. So a message never quotes a status, which can name a rule or any namespace's
     * objects.
     *
     * @param key distinguishes it from the object's other Events
     */
    public record EventDraft(String key, boolean warning, String reason, String message) {
        /** @param where the object whose status has the condition's message */
        public static EventDraft of(String key, boolean warning, Condition condition, String where) {
            return new EventDraft(
                    key,
                    warning,
                    condition.reason(),
                    "%s is %s (%s). The status of %s says more."
                            .formatted(condition.type(), condition.status(), condition.reason(), where));
        }
    }

    /** kubelet gives a Node's name as its UID, and that is what kubectl describe looks for. */
    public void onNode(String node, EventDraft draft) {
        Node object = new Node();
        object.setMetadata(new ObjectMetaBuilder().withName(node).withUid(node).build());
        on(object, draft);
    }

    /** Reads the Service first, because kubectl describe finds Events by the object's UID. */
    public void onService(ServiceRef ref, List<EventDraft> drafts) {
        if (!ref.valid()) {
            return;
        }
        try {
            Service service = client.services()
                    .inNamespace(ref.namespace())
                    .withName(ref.name())
                    .get();
            if (service != null) {
                drafts.forEach(draft -> on(service, draft));
            }
        } catch (KubernetesClientException e) {
            LOG.warnf("%s: could not read the Service for its Events: %s", ref.qualifiedName(), e.getMessage());
        }
    }

    /** A cluster-scoped object's Events live in the default namespace. */
    public void on(HasMetadata object, EventDraft draft) {
        String namespace = object.getMetadata().getNamespace();
        String name = object.getMetadata().getName();
        String uid = object.getMetadata().getUid();
        String now = clock.instant().truncatedTo(ChronoUnit.SECONDS).toString();
        Event event = new EventBuilder()
                .withNewMetadata()
                .withNamespace(namespace == null ? "default" : namespace)
                .withName(Names.withHash(name, uid + draft.key()))
                .endMetadata()
                .withNewInvolvedObject()
                .withApiVersion(object.getApiVersion())
                .withKind(object.getKind())
                .withNamespace(namespace)
                .withName(name)
                .withUid(uid)
                .endInvolvedObject()
                .withType(draft.warning() ? "Warning" : "Normal")
                .withReason(draft.reason())
                .withMessage(Text.printable(draft.message()))
                .withNewSource("flushpoint", null)
                .withFirstTimestamp(now)
                .withLastTimestamp(now)
                .withCount(1)
                .build();
        try {
            client.resource(event).createOr(_ -> event);
        } catch (KubernetesClientException e) {
            LOG.warnf("%s: could not write the Event %s: %s", name, draft.reason(), e.getMessage());
        }
    }
}
