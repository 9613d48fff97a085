/* The one table of commands, in the order of the help. Each is defined in commands/. */
#include "vault/command.h"

extern const struct command command_exec, command_ps, command_spend, command_budget, command_extend,
	command_approve, command_deny, command_mcp, command_doctor;
static const struct command *const running[] = {
	&command_exec,    &command_ps,   &command_spend, &command_budget, &command_extend,
	&command_approve, &command_deny, &command_mcp,   &command_doctor, NULL};

extern const struct command command_set, command_import, command_list, command_share,
	command_reveal, command_rotate, command_remove;
static const struct command *const secrets[] = {
	&command_set,    &command_import, &command_list,   &command_share,
	&command_reveal, &command_rotate, &command_remove, NULL};

extern const struct command command_agent_add, command_agent_set, command_agent_show,
	command_agent_list, command_agent_resume, command_agent_remove, command_revoke;
static const struct command *const agents[] = {
	&command_agent_add,    &command_agent_set,    &command_agent_show, &command_agent_list,
	&command_agent_resume, &command_agent_remove, &command_revoke,     NULL};

extern const struct command command_audit_log, command_audit_trace, command_audit_verify,
	command_audit_head, command_audit_export, command_audit_prune, command_price_list,
	command_price_set, command_price_import;
static const struct command *const records[] = {&command_audit_log,    &command_audit_trace,
						&command_audit_verify, &command_audit_head,
						&command_audit_export, &command_audit_prune,
						&command_price_list,   &command_price_set,
						&command_price_import, NULL};

extern const struct command command_init, command_unlock, command_lock, command_slot_list,
	command_slot_add, command_slot_remove, command_rekey, command_backup, command_restore,
	command_completion, command_manual;
static const struct command *const store[] = {
	&command_init,     &command_unlock,      &command_lock,   &command_slot_list,
	&command_slot_add, &command_slot_remove, &command_rekey,  &command_backup,
	&command_restore,  &command_completion,  &command_manual, NULL};

const struct command_section command_table[] = {
	{"Run", running},     {"Secrets", secrets},        {"Agents", agents},
	{"Records", records}, {"Store and set-up", store}, {0},
};
