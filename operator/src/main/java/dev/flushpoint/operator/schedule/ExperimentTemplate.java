package dev.flushpoint.operator.schedule;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.operator.kube.Owners;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/** Makes experiments from a schedule's template. */
record ExperimentTemplate(ExperimentSchedule schedule) {
    private static final KubernetesSerialization JSON = Serialization.lenient();
    private static final KubernetesSerialization SORTED_JSON = new KubernetesSerialization(
            new ObjectMapper().enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS), false);
    private static final DateTimeFormatter SLOT =
            DateTimeFormatter.ofPattern("yyyyMMdd-HHmm").withZone(ZoneOffset.UTC);

    /** The name depends only on the schedule and the slot, so the API server rejects a second one for a slot. */
    Experiment<?, ?> draft(Instant slot) {
        String owner = Names.labelValue(schedule.getMetadata().getName());
        Instant startBy = slot.plus(schedule.getSpec().startingDeadlineOrDefault());
        Experiment<?, ?> experiment = JSON.convertValue(Map.of("spec", field().getValue()), kind());
        experiment.setMetadata(Owners.child(schedule, owner + "-" + SLOT.format(slot))
                .addToLabels(Names.SCHEDULE, owner)
                .addToAnnotations(Map.of(Names.START_BY, startBy.toString(), Names.UNRECORDED, "true"))
                .build());
        return experiment;
    }

    /** Changes with every edit that could change what a run measures. */
    String hash() {
        Map<String, Object> spec = new HashMap<>(field().getValue());
        spec.remove("ttlAfterFinished");
        String text = field().getKey() + SORTED_JSON.asJson(spec);
        return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString().substring(0, 8);
    }

    private Class<? extends Experiment<?, ?>> kind() {
        String unknown = "spec.template.%s is newer than this operator: upgrade the chart".formatted(field().getKey());
        return Kinds.ofTemplate(schedule.getSpec().template()).orElseThrow(() -> new IllegalStateException(unknown));
    }

    /** The CRD allows exactly one. */
    private Map.Entry<String, Map<String, Object>> field() {
        return schedule.getSpec().template().entrySet().iterator().next();
    }
}
