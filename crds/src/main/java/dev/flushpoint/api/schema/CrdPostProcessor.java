package dev.flushpoint.api.schema;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import dev.flushpoint.api.DurationBetween;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.OnlyIn;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.crdv2.generator.CRDPostProcessor;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceColumnDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinitionVersion;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import io.fabric8.kubernetes.api.model.apiextensions.v1.ValidationRule;
import io.fabric8.kubernetes.api.model.apiextensions.v1.ValidationRuleBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import java.lang.reflect.ParameterizedType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Adds the validation that applies to every field, and corrects the CRD generator's output. */
final class CrdPostProcessor implements CRDPostProcessor {
    private static final long LONGEST_STRING = 253;
    private static final String DURATION = "^([0-9]{1,9}([.][0-9]{1,9})?(ms|s|m|h))+$";

    private final Class<? extends CustomResource<?, ?>> kind;
    private final Class<?> specType;
    private final ScheduleSchema schedule;

    CrdPostProcessor(Class<? extends CustomResource<?, ?>> kind, ScheduleSchema schedule) {
        this.kind = kind;
        this.schedule = schedule;
        this.specType = (Class<?>) ((ParameterizedType) kind.getGenericSuperclass()).getActualTypeArguments()[0];
    }

    @Override
    public HasMetadata process(HasMetadata resource, String crdSpecVersion) {
        CustomResourceDefinition crd = (CustomResourceDefinition) resource;
        for (CustomResourceDefinitionVersion version : crd.getSpec().getVersions()) {
            JSONSchemaProps root = version.getSchema().getOpenAPIV3Schema();
            JSONSchemaProps spec = requireNonNull(root.getProperties().get("spec"));
            JSONSchemaProps status = requireNonNull(root.getProperties().get("status"));
            root.setDescription(kind.getAnnotation(JsonClassDescription.class).value());
            status.setDescription("What happened.");
            orderColumns(version);
            if (specType == Void.class) {
                root.getProperties().remove("spec");
                continue;
            }
            root.setRequired(List.of("spec"));
            spec.setDescription("What to do. It cannot be edited.");
            if (Experiment.class.isAssignableFrom(kind)) {
                for (BeanPropertyDefinition property : properties(ExperimentStatus.class)) {
                    OnlyIn only = property.getAccessor().getAnnotation(OnlyIn.class);
                    if (only != null && !only.value().equals(kind.getSimpleName())) {
                        status.getProperties().remove(property.getName());
                    }
                }
                spec.setDescription("What to do. Only abort can be edited.");
            }
            if (Experiment.class.isAssignableFrom(kind)
                    || kind == ServiceDiagnosis.class
                    || kind == ExperimentSchedule.class) {
                // Without this default, kstatus treats an object that the operator has not yet seen as finished.
                status.setDefault(new ObjectMapper().valueToTree(Map.of("observedGeneration", -1)));
            }
            boundDurations(spec, specType);
            boundStrings(spec);
            if (Experiment.class.isAssignableFrom(kind)) {
                schedule.addTemplate(kind, spec);
            }
            if (kind == ExperimentSchedule.class) {
                schedule.applyTo(spec);
            } else {
                makeImmutable(spec);
            }
        }
        return crd;
    }

    private static void boundDurations(JSONSchemaProps schema, Class<?> type) {
        for (BeanPropertyDefinition property : properties(type)) {
            JSONSchemaProps field = requireNonNull(schema.getProperties().get(property.getName()));
            DurationBetween bounds = property.getAccessor().getAnnotation(DurationBetween.class);
            if (bounds != null) {
                String rule =
                        "self.matches('%s') && duration(self) >= duration('%s') && duration(self) <= duration('%s')"
                                .formatted(DURATION, bounds.min(), bounds.max());
                String message = "must be a duration from %s to %s, written like 500ms, 30s or 1m30s"
                        .formatted(bounds.min(), bounds.max());
                field.getXKubernetesValidations().add(rule(null, rule, message));
            }
            JavaType held = property.getPrimaryType();
            if (held.isRecordType()) {
                boundDurations(field, held.getRawClass());
            } else if (held.isCollectionLikeType() && held.getContentType().isRecordType()) {
                boundDurations(
                        field.getItems().getSchema(), held.getContentType().getRawClass());
            }
        }
    }

    /** Jackson's view of a record, which includes the annotations of the interfaces that it implements. */
    private static List<BeanPropertyDefinition> properties(Class<?> type) {
        ObjectMapper json = new ObjectMapper();
        return json.getSerializationConfig()
                .introspect(json.constructType(type))
                .findProperties();
    }

    /** Bounds every string, and drops the second copy of a rule that the generator makes for a record component. */
    private static void boundStrings(JSONSchemaProps schema) {
        schema.setXKubernetesValidations(new ArrayList<>(new LinkedHashSet<>(schema.getXKubernetesValidations())));
        if ("string".equals(schema.getType()) && schema.getEnum().isEmpty() && schema.getMaxLength() == null) {
            schema.setMaxLength(LONGEST_STRING);
        }
        schema.getProperties().values().forEach(CrdPostProcessor::boundStrings);
        if (schema.getItems() != null) {
            boundStrings(schema.getItems().getSchema());
        }
        if (schema.getAdditionalProperties() != null) {
            boundStrings(schema.getAdditionalProperties().getSchema());
        }
    }

    private static void makeImmutable(JSONSchemaProps spec) {
        for (String field : spec.getProperties().keySet()) {
            boolean abort = field.equals("abort");
            // CEL has this word reserved, and Kubernetes escapes it so.
            String name = field.equals("for") ? "__for__" : field;
            String rule = abort
                    ? "(has(self.abort) && self.abort) || !has(oldSelf.abort) || !oldSelf.abort"
                    : "has(self.%1$s) == has(oldSelf.%1$s) && (!has(self.%1$s) || self.%1$s == oldSelf.%1$s)"
                            .formatted(name);
            String message = abort
                    ? "an abort cannot be taken back: create a new experiment"
                    : "cannot be changed, because it runs once: create a new one";
            spec.getXKubernetesValidations().add(rule("." + field, rule, message));
        }
    }

    static ValidationRule rule(@Nullable String fieldPath, String rule, String message) {
        return new ValidationRuleBuilder()
                .withFieldPath(fieldPath)
                .withRule(rule)
                .withMessage(message)
                .build();
    }

    /** The generator sorts columns by their path. */
    private void orderColumns(CustomResourceDefinitionVersion version) {
        List<String> declared = Stream.of(kind.getAnnotationsByType(AdditionalPrinterColumn.class))
                .map(AdditionalPrinterColumn::name)
                .toList();
        // The API server drops a priority of 0, and server-side apply then sees a conflict with the very same file.
        version.getAdditionalPrinterColumns().stream()
                .filter(column -> column.getPriority() == 0)
                .forEach(column -> column.setPriority(null));
        version.getAdditionalPrinterColumns()
                .sort(Comparator.comparingInt(
                        (CustomResourceColumnDefinition column) -> declared.indexOf(column.getName())));
    }
}
