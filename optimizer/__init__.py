"""annopt rewrites C and C++ that calls numerical libraries into fused, guarded OpenMP.

    outcome = optimizer.optimize(["solver.c"], flags=["-Iinclude"])
    print(optimizer.summary(outcome))
    optimizer.save(outcome)

Each name is imported on first use, so that `annopt --help` and `annopt revert` do not load the compiler.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from optimizer.authoring.draft import Draft, draft_annotations
    from optimizer.authoring.faults import Lint
    from optimizer.authoring.inventory import list_annotations
    from optimizer.authoring.lint import lint_annotations
    from optimizer.authoring.reference import annotation_schema
    from optimizer.authoring.show import routine_text, show_routine
    from optimizer.batch import optimize
    from optimizer.checking.baseline import Baseline
    from optimizer.checking.diagnostics import Diagnostic, Review
    from optimizer.checking.explanation import explain
    from optimizer.checking.fixes import review_fixes
    from optimizer.checking.htmlform import review_html
    from optimizer.checking.jsonform import review_json
    from optimizer.checking.review import check
    from optimizer.checking.sarif import review_sarif
    from optimizer.checking.text import review_summary, review_text
    from optimizer.conformance.results import Conformance, conformance_text
    from optimizer.conformance.run import check_conformance
    from optimizer.errors import InputError
    from optimizer.gradients.generate import Gradient, generate_gradient
    from optimizer.harness.bench import bench
    from optimizer.harness.bundle import write_bundle
    from optimizer.harness.chart import benchmark_chart
    from optimizer.harness.results import Benchmark, Measurement, benchmark_json
    from optimizer.harness.table import benchmark_table
    from optimizer.inplace import revert, save
    from optimizer.kernels.generate import Kernel, KernelOptions, generate_kernel
    from optimizer.operators.compiled import CompilerError
    from optimizer.operators.graphs import describe_graph, pagerank
    from optimizer.operators.layers import sparse_linear
    from optimizer.operators.linear import linear_operator
    from optimizer.options import Options
    from optimizer.pictures.spy import spy_plot
    from optimizer.report.diff import unified_diff
    from optimizer.report.findings import Finding, Rewrite
    from optimizer.report.jsonreport import json_report
    from optimizer.report.outcome import Outcome
    from optimizer.report.summary import summary
    from optimizer.structure.descriptor import Descriptor, descriptor_schema, descriptor_yaml, load_descriptor
    from optimizer.structure.reading import read_matrix
    from optimizer.structure.summary import structure_summary
    from optimizer.structure.survey import Description, describe
    from optimizer.structure.synthetic import synthesize
    from optimizer.tuning.kernel import tune_kernel
    from optimizer.tuning.results import Ranked, Tuning, ranking_text, tuning_chart, tuning_text
    from optimizer.tuning.run import rank_schedules, tune
    from optimizer.tuning.tuner import Budget
    from optimizer.verification.program import Program
    from optimizer.verification.results import Verification, verification_json, verification_text
    from optimizer.verification.run import verify
    from optimizer.workbench.annotating import Annotation
    from optimizer.workbench.choices import Choice, Edit, Mode
    from optimizer.workbench.session import Workbench
    from optimizer.workbench.tasks import Task

__version__ = "0.1.0"

__all__ = [
    "Annotation",
    "Baseline",
    "Benchmark",
    "Budget",
    "Choice",
    "CompilerError",
    "Conformance",
    "Description",
    "Descriptor",
    "Diagnostic",
    "Draft",
    "Edit",
    "Finding",
    "Gradient",
    "InputError",
    "Kernel",
    "KernelOptions",
    "Lint",
    "Measurement",
    "Mode",
    "Options",
    "Outcome",
    "Program",
    "Ranked",
    "Review",
    "Rewrite",
    "Task",
    "Tuning",
    "Verification",
    "Workbench",
    "__version__",
    "annotation_schema",
    "bench",
    "benchmark_chart",
    "benchmark_json",
    "benchmark_table",
    "check",
    "check_conformance",
    "conformance_text",
    "describe",
    "describe_graph",
    "descriptor_schema",
    "descriptor_yaml",
    "draft_annotations",
    "explain",
    "generate_gradient",
    "generate_kernel",
    "json_report",
    "linear_operator",
    "lint_annotations",
    "list_annotations",
    "load_descriptor",
    "optimize",
    "pagerank",
    "rank_schedules",
    "ranking_text",
    "read_matrix",
    "revert",
    "review_fixes",
    "review_html",
    "review_json",
    "review_sarif",
    "review_summary",
    "review_text",
    "routine_text",
    "save",
    "show_routine",
    "sparse_linear",
    "spy_plot",
    "structure_summary",
    "summary",
    "synthesize",
    "tune",
    "tune_kernel",
    "tuning_chart",
    "tuning_text",
    "unified_diff",
    "verification_json",
    "verification_text",
    "verify",
    "write_bundle",
]

_MODULES = {
    "Annotation": "workbench.annotating",
    "Baseline": "checking.baseline",
    "Benchmark": "harness.results",
    "Budget": "tuning.tuner",
    "Choice": "workbench.choices",
    "CompilerError": "operators.compiled",
    "Conformance": "conformance.results",
    "Description": "structure.survey",
    "Descriptor": "structure.descriptor",
    "Diagnostic": "checking.diagnostics",
    "Draft": "authoring.draft",
    "Edit": "workbench.choices",
    "Finding": "report.findings",
    "Gradient": "gradients.generate",
    "InputError": "errors",
    "Kernel": "kernels.generate",
    "KernelOptions": "kernels.generate",
    "Lint": "authoring.faults",
    "Measurement": "harness.results",
    "Mode": "workbench.choices",
    "Options": "options",
    "Outcome": "report.outcome",
    "Program": "verification.program",
    "Ranked": "tuning.results",
    "Review": "checking.diagnostics",
    "Rewrite": "report.findings",
    "Task": "workbench.tasks",
    "Tuning": "tuning.results",
    "Verification": "verification.results",
    "Workbench": "workbench.session",
    "annotation_schema": "authoring.reference",
    "bench": "harness.bench",
    "benchmark_chart": "harness.chart",
    "benchmark_json": "harness.results",
    "benchmark_table": "harness.table",
    "check": "checking.review",
    "check_conformance": "conformance.run",
    "conformance_text": "conformance.results",
    "describe": "structure.survey",
    "describe_graph": "operators.graphs",
    "descriptor_schema": "structure.descriptor",
    "descriptor_yaml": "structure.descriptor",
    "draft_annotations": "authoring.draft",
    "explain": "checking.explanation",
    "generate_gradient": "gradients.generate",
    "generate_kernel": "kernels.generate",
    "json_report": "report.jsonreport",
    "linear_operator": "operators.linear",
    "lint_annotations": "authoring.lint",
    "list_annotations": "authoring.inventory",
    "load_descriptor": "structure.descriptor",
    "optimize": "batch",
    "pagerank": "operators.graphs",
    "rank_schedules": "tuning.run",
    "ranking_text": "tuning.results",
    "read_matrix": "structure.reading",
    "revert": "inplace",
    "review_fixes": "checking.fixes",
    "review_html": "checking.htmlform",
    "review_json": "checking.jsonform",
    "review_sarif": "checking.sarif",
    "review_summary": "checking.text",
    "review_text": "checking.text",
    "routine_text": "authoring.show",
    "save": "inplace",
    "show_routine": "authoring.show",
    "sparse_linear": "operators.layers",
    "spy_plot": "pictures.spy",
    "structure_summary": "structure.summary",
    "summary": "report.summary",
    "synthesize": "structure.synthetic",
    "tune": "tuning.run",
    "tune_kernel": "tuning.kernel",
    "tuning_chart": "tuning.results",
    "tuning_text": "tuning.results",
    "unified_diff": "report.diff",
    "verification_json": "verification.results",
    "verification_text": "verification.results",
    "verify": "verification.run",
    "write_bundle": "harness.bundle",
}

# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
