"""The comments on published tables and their columns, which a catalog shows to readers."""

from spark_lax.votes.columns import VoteColumns

TABLE_COMMENTS = {
    "labels": "One label for each task. Kept by spark-lax, which undoes any other change.",
    "workers": "One row for each worker whose votes count. Kept by spark-lax, which undoes any other change.",
    "batches": "One row for each commit of the label store. Kept by spark-lax, which undoes any other change.",
    "changes": "One row for each published label that changed or was removed. Kept by spark-lax.",
}
_ROLES = {
    "task": "The task that was labelled.",
    "worker": "The worker.",
    "label": "The label, decided from the votes and the workers' qualities.",
    "group": "The task's group.",
    "question": "The question that the row is about.",
}
_COLUMNS = {
    "labels": {
        "confidence": "The probability that the label is right; 1 for gold.",
        "probabilities": "The probability of each class.",
        "votes": "The number of votes that were counted.",
        "agreement": "The share of those votes that are for the label.",
        "tied": "Whether the label was chosen among equals.",
        "gold": "Whether the label was given as a known one.",
        "corrected": "Whether the label is an expert's correction.",
        "low": "The lower end of the label's 95% interval.",
        "high": "The upper end of the label's 95% interval.",
        "score": "The rating as a number.",
        "wild_votes": "The number of votes that were outliers, and got no weight.",
        "original_label": "The label before the fairness rule.",
        "flipped": "Whether the fairness rule changed the label.",
        "fair_probabilities": "The probability of each class after the fairness rule.",
        "batch_id": "The batch that last decided the task.",
        "decided_at": "When that batch was committed.",
    },
    "workers": {
        "votes": "The number of the worker's votes that count.",
        "agreed": "The number of those that agree with the label.",
        "quality": "The estimated share of the worker's votes that agree with the label.",
        "quality_low": "The lower end of the 95% interval of quality.",
        "quality_high": "The upper end of the 95% interval of quality.",
        "accuracy": "The estimated share of the worker's votes that are right.",
        "accuracy_low": "The lower end of the 95% interval of accuracy.",
        "accuracy_high": "The upper end of the 95% interval of accuracy.",
        "peer_agreement": "The agreement with the other voters on the same tasks, or with gold.",
        "chance_agreement": "The agreement that the same answers would have if given blindly.",
        "top_answer": "The worker's commonest answer.",
        "top_answer_share": "The share of the worker's votes that give it.",
        "no_better_than_chance": "Not surely above chance, and surely behind the crowd.",
        "systematically_wrong": "Below chance by three standard errors.",
        "always_same_answer": "One answer throughout, beyond what the tasks explain.",
        "bias": "How far the worker answers above the others.",
        "spread": "How widely the worker's answers scatter.",
        "wild_votes": "The number of the worker's votes that were outliers.",
        "sensitivity": "How often the worker ticks a class that is right.",
        "specificity": "How seldom the worker ticks a class that is wrong.",
        "classes_per_vote": "The mean number of classes that the worker ticks.",
        "overall_votes": "The worker's votes on all questions.",
        "overall_quality": "The worker's quality on all questions.",
    },
    "batches": {
        "commit": "The number of the commit. A later one has a higher number.",
        "batch_id": "The id of the batch; null for a rollback or a clean-up.",
        "kind": "batch, retract, exclude, include, erase, refresh, rollback or clean-up.",
        "committed_at": "When it was committed.",
        "rolled_back": "Whether a rollback has undone it.",
        "rows_in": "The rows that it read.",
        "votes_counted": "The votes that were new or changed.",
        "rows_rejected": "The rows that were no votes.",
        "votes_withdrawn": "The stored votes that it took back.",
        "tasks": "The tasks that it decided.",
        "new_tasks": "The tasks that got their first label.",
        "labels_changed": "The tasks that got another label.",
        "labels_removed": "The tasks that lost their label.",
        "store_tasks": "The labelled tasks in the store after it.",
        "store_votes": "The votes that count in the store after it.",
        "krippendorff_alpha": "The agreement beyond chance on the tasks that it decided: 0 is chance, 1 is full.",
        "gap": "The gap between the groups' rates after it.",
        "warnings": "Its warnings, one a line.",
    },
    "changes": {
        "old_label": "The label that was published before.",
        "new_label": "The label that was published then; null if it was removed.",
        "commit": "The commit that was published, as in the table of batches.",
        "batch_id": "The id of that batch; null for a rollback or a clean-up.",
        "changed_at": "When it was committed.",
    },
}


def column_comments(content: str, names: list[str], columns: VoteColumns) -> dict[str, str]:
    """For the columns of one of the TABLE_COMMENTS."""
    comments = {prefix + name: text for prefix in ("", "lax_") for name, text in _COLUMNS[content].items()}
    if content != "batches":
        comments |= {
            name: _ROLES[role]
            for role, column in columns.roles.items()
            if role in _ROLES
            for name in column.source_names
        }
    return {name: comments[name] for name in names if name in comments}
